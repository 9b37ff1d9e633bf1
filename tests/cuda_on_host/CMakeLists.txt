# warfast._cuda_on_host: the CUDA kernels, compiled as C++ against the stand-in headers here.
set(sources ${PROJECT_SOURCE_DIR}/csrc/cuda)
set_source_files_properties(${sources}/kernels.cu PROPERTIES LANGUAGE CXX)
pybind11_add_module(_cuda_on_host NO_EXTRAS ${sources}/module.cpp ${sources}/kernels.cu)
target_include_directories(_cuda_on_host BEFORE PRIVATE .)
target_compile_definitions(_cuda_on_host PRIVATE WARFAST_MODULE=_cuda_on_host)
install(TARGETS _cuda_on_host DESTINATION warfast)
