find_package(CLI11 CONFIG REQUIRED)

add_library(somkit_client STATIC lib/client.cc lib/connection.cc)
target_link_libraries(somkit_client PUBLIC somkit_core somkit_stubs)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(somkit ${sources})
target_link_libraries(somkit PRIVATE somkit_client somkit_server CLI11::CLI11 absl::time)
# Parsing flags takes no time to run, and much to optimise.
target_compile_options(somkit PRIVATE -O0)
target_precompile_headers(somkit PRIVATE <CLI/CLI.hpp> <absl/status/statusor.h>
  <absl/strings/str_format.h> <grpcpp/grpcpp.h> <somkit/v1/services.grpc.pb.h>
  <somkit/v1/stored_model.pb.h>)
