find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  link_libraries(OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found: the kernels will run on one thread")
endif()

pybind11_add_module(_cpu NO_EXTRAS module.cpp dispatch.cpp)
install(TARGETS _cpu DESTINATION warfast)

function(add_instruction_set name)
  add_library(${name} OBJECT kernels.cpp)
  target_compile_definitions(${name} PRIVATE WARFAST_TARGET=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(_cpu PRIVATE ${name})
endfunction()

# Narrowest first: the linker keeps the first copy of an inline function that several of them use.
add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)  # GCC 12's own headers
endif()
