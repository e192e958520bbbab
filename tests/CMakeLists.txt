find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS core/*.cc server/*.cc)
add_executable(somkit-tests ${sources})
target_link_libraries(somkit-tests PRIVATE somkit_server somkit_client hwy::hwy TBB::tbb rapidcheck
                      GTest::gmock GTest::gtest_main)
target_compile_options(somkit-tests PRIVATE -O1)
target_precompile_headers(somkit-tests PRIVATE <gmock/gmock.h> <grpcpp/grpcpp.h> <random>
  <absl/status/statusor.h> <somkit/v1/services.grpc.pb.h> <somkit/v1/stored_model.pb.h>)
gtest_discover_tests(somkit-tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=60" TIMEOUT 300)

foreach(program read_bench search_bench serve_bench)
  add_executable(${program} EXCLUDE_FROM_ALL bench/${program}.cc)
  target_link_libraries(${program} PRIVATE somkit_client)
endforeach()

add_executable(somkit-fuzz EXCLUDE_FROM_ALL fuzz/targets.cc)
target_link_libraries(somkit-fuzz PRIVATE somkit_core LibArchive::LibArchive -fsanitize=fuzzer)

# The Python client as pip would install it, for the end-to-end tests.
set(package ${PROJECT_BINARY_DIR}/python/somkit)
file(GLOB inputs CONFIGURE_DEPENDS ../client/python/somkit/*.py ../proto/somkit/v1/*.proto)
add_custom_command(OUTPUT ${package}/api.binpb DEPENDS ${inputs}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/client/python/somkit ${package}
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/proto --include_imports
          --descriptor_set_out=${package}/api.binpb somkit/v1/services.proto)
add_custom_target(python-client ALL DEPENDS ${package}/api.binpb)
