find_package(spdlog CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_library(SOCI_CORE soci_core REQUIRED)
find_library(SOCI_SQLITE soci_sqlite3 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc jobs/*.cc rpc/*.cc store/*.cc)
add_library(somkit_server STATIC ${sources})
target_link_libraries(somkit_server PUBLIC somkit_core somkit_stubs
                      PRIVATE TBB::tbb OpenSSL::Crypto absl::cleanup ${SOCI_CORE} ${SOCI_SQLITE})
target_precompile_headers(somkit_server PRIVATE <absl/container/flat_hash_map.h>
  <absl/status/statusor.h> <filesystem> <grpcpp/grpcpp.h> <somkit/v1/services.grpc.pb.h>
  <somkit/v1/stored_model.pb.h>)

file(GLOB sources CONFIGURE_DEPENDS daemon/*.cc)
add_executable(somkit-server ${sources})
target_link_libraries(somkit-server PRIVATE somkit_server gRPC::grpc++_reflection spdlog::spdlog
                      CLI11::CLI11 prometheus-cpp::pull)
set_source_files_properties(daemon/flags.cc PROPERTIES COMPILE_OPTIONS -O0)

# Optional, so that one machine needs no MPI.
find_package(MPI COMPONENTS C QUIET)
if(MPI_C_FOUND)
  add_executable(somkit-worker worker/main.cc)
  target_link_libraries(somkit-worker PRIVATE somkit_server MPI::MPI_C)
  target_compile_definitions(somkit-worker PRIVATE OMPI_SKIP_MPICXX)
endif()
