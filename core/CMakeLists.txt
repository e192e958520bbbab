find_package(Eigen3 CONFIG REQUIRED)
find_package(Boost REQUIRED)
find_package(FastFloat CONFIG REQUIRED)

# The report's page, with its styles and scripts, as one string.
file(GLOB assets CONFIGURE_DEPENDS report/*.css report/*.js report/*.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset IN LISTS assets)
  cmake_path(GET asset FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${asset} ${name})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT template.cc @ONLY CONTENT [[
#include "core/report/template.h"
const char* const somkit::kReportTemplate = R"page(@page@)page";
]])

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(somkit_core STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/template.cc)
target_include_directories(somkit_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/somkit>)
target_link_libraries(somkit_core
  PUBLIC somkit_messages absl::statusor absl::strings absl::str_format absl::flat_hash_map
         absl::flat_hash_set
  PRIVATE hwy::hwy TBB::tbb ZLIB::ZLIB EXPAT::EXPAT LibArchive::LibArchive PkgConfig::xxhash
          $<BUILD_INTERFACE:Eigen3::Eigen> $<BUILD_INTERFACE:Boost::headers>
          $<BUILD_INTERFACE:FastFloat::fast_float>)
target_compile_options(somkit_core PRIVATE
  $<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize -fvect-cost-model=dynamic>)
target_compile_features(somkit_core PUBLIC cxx_std_20)
target_precompile_headers(somkit_core PRIVATE <absl/container/flat_hash_map.h>
  <absl/status/statusor.h> <absl/strings/str_format.h> <algorithm> <filesystem> <random> <ranges>
  <somkit/v1/services.pb.h> <somkit/v1/stored_model.pb.h>)
