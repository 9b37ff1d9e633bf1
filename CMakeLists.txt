cmake_minimum_required(VERSION 3.18...3.31)
project(warfast LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(OpenMP)
if(OpenMP_CXX_FOUND)
  link_libraries(OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found: the kernels will run on one thread")
endif()

include_directories(csrc)
add_compile_options(-Wall -Wextra -ffp-contract=fast -fno-math-errno)

option(WARFAST_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(WARFAST_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

pybind11_add_module(_cpu NO_EXTRAS csrc/cpu/module.cpp csrc/cpu/dispatch.cpp)
install(TARGETS _cpu DESTINATION warfast)

function(add_instruction_set name)
  add_library(${name} OBJECT csrc/cpu/kernels.cpp)
  target_compile_definitions(${name} PRIVATE WARFAST_TARGET=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(_cpu PRIVATE ${name})
endfunction()

# Narrowest first: the linker keeps the first copy of an inline function that several of them use.
add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
endif()
