cmake_minimum_required(VERSION 3.18...4.0)
project(piecework LANGUAGES CXX)

if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "piecework needs a 64-bit Python and compiler.")
endif()

if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "A build by MinGW's GCC crashes when a thread ends. Use MSVC or clang.")
endif()

option(PIECEWORK_WERROR "Treat compiler warnings as errors" OFF)
set(PIECEWORK_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize names them; see scripts/sanitize")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

if(PIECEWORK_SANITIZE)
  add_compile_definitions(PIECEWORK_SANITIZED _GLIBCXX_ASSERTIONS)
  add_compile_options(-fsanitize=${PIECEWORK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${PIECEWORK_SANITIZE})
endif()

function(piecework_compile_options target)
  if(MSVC)
    # The warnings left out are of narrowing, of negating unsigned numbers and of getenv.
    target_compile_options(${target} PRIVATE /W3 /wd4146 /wd4244 /wd4267 /wd4996 /utf-8 /fp:precise)
    # Without this a mutex crashes in a process that has loaded an older C++ runtime, as other wheels may.
    target_compile_definitions(${target} PRIVATE _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
  else()
    # Scores are compared bit for bit with the originals', so sums must not be fused.
    target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off)
    # Hot loops join conditions with &, which takes no branch.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-bitwise-instead-of-logical>)
  endif()
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${PIECEWORK_WERROR})
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS native/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS native/bindings/*.cpp)
list(REMOVE_ITEM core_sources ${binding_sources})

find_package(Threads REQUIRED)
add_library(piecework_core STATIC ${core_sources})
target_include_directories(piecework_core PUBLIC native)
target_link_libraries(piecework_core PUBLIC Threads::Threads)
piecework_compile_options(piecework_core)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_native FREE_THREADED NB_STATIC NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_native PRIVATE piecework_core)
piecework_compile_options(_native)
install(TARGETS _native LIBRARY DESTINATION piecework)

# Cached tables are keyed by all of the code and its data, so no change can leave a stale one in use.
file(GLOB_RECURSE table_code CONFIGURE_DEPENDS native/*pp src/piecework/*.py src/piecework/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table_code})
foreach(path ${table_code})
  file(SHA1 ${path} file_hash)
  string(SHA1 build_id "${build_id}${file_hash}")
endforeach()
set_source_files_properties(native/bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS PIECEWORK_BUILD_ID="${build_id}")
