# With WARFAST_CUDA=ON in the environment, pyproject.toml has fetched nvcc as a Python package.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import nvidia.cu13 as toolkit; print(*toolkit.__path__, sep=';')"
  OUTPUT_VARIABLE packaged_toolkit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_program(packaged_nvcc nvcc PATHS ${packaged_toolkit} PATH_SUFFIXES bin NO_DEFAULT_PATH)
if(packaged_nvcc AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${packaged_nvcc})
  cmake_path(GET packaged_nvcc PARENT_PATH toolkit_bin)
  set(CMAKE_CUDA_FLAGS_INIT "-L${toolkit_bin}/../lib")  # nvcc looks in lib64
endif()

if(WARFAST_CUDA STREQUAL AUTO)
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    return()
  endif()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)  # 90 also carries PTX, for later chips
endif()
enable_language(CUDA)
if(WARFAST_CUDA STREQUAL AUTO AND CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(WARNING "nvcc is older than 12.0, so the CUDA kernels are left out")
  return()
endif()

option(WARFAST_FORBID_SPILLS "Fail if a kernel spills registers" OFF)
# Warning 554 is about a const matrix converting to itself.
set(nvcc_options --threads=0 -lineinfo --diag-suppress=554 -Xcompiler=-Wno-unknown-pragmas)
if(WARFAST_FORBID_SPILLS)
  list(APPEND nvcc_options -Xptxas=--warn-on-spills,--warning-as-error)
endif()

pybind11_add_module(_cuda NO_EXTRAS module.cpp kernels.cu bjorck.cu committee.cu critic.cu)
set_target_properties(_cuda PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static)
target_compile_definitions(_cuda PRIVATE WARFAST_MODULE=_cuda)
target_compile_options(_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
# Keeps this copy of the CUDA runtime apart from PyTorch's.
target_link_options(_cuda PRIVATE "LINKER:--exclude-libs,ALL")
install(TARGETS _cuda DESTINATION warfast)
