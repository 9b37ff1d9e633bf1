# warfast._cuda_on_host: the CUDA kernels, compiled as C++ against the stand-in headers here.
file(GLOB kernels ${PROJECT_SOURCE_DIR}/csrc/cuda/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
pybind11_add_module(_cuda_on_host NO_EXTRAS ${PROJECT_SOURCE_DIR}/csrc/cuda/module.cpp ${kernels})
target_compile_options(_cuda_on_host PRIVATE -Wno-unknown-pragmas)
target_include_directories(_cuda_on_host BEFORE PRIVATE .)
target_compile_definitions(_cuda_on_host PRIVATE WARFAST_MODULE=_cuda_on_host)
install(TARGETS _cuda_on_host DESTINATION warfast)
