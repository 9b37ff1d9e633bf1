cmake_minimum_required(VERSION 3.25.2...3.31)
project(warfast LANGUAGES CXX)

set(WARFAST_CUDA AUTO CACHE STRING "ON, OFF, AUTO (if nvcc is found), or HOST (for the tests)")
set(WARFAST_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

include_directories(csrc)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=fast;-fno-math-errno>")
if(WARFAST_SANITIZE)
  string(APPEND CMAKE_CXX_FLAGS " -fsanitize=${WARFAST_SANITIZE} -fno-sanitize-recover=all")
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
endif()

add_subdirectory(csrc/cpu)
if(WARFAST_CUDA STREQUAL HOST)
  add_subdirectory(tests/cuda_on_host)
elseif(WARFAST_CUDA)
  add_subdirectory(csrc/cuda)
endif()
