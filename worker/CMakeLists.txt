mlird_add_folders()

# Its main is that of the stock mlir-opt, with the test dialect and passes.
add_executable(mlird-worker opt_main.cc)
target_link_libraries(mlird-worker PRIVATE mlird::worker mlird::heap deps::mlir ${MLIRD_OPT_MAIN})

add_executable(mlird-translate-worker translate_main.cc)
target_link_libraries(mlird-translate-worker PRIVATE mlird::worker mlird::heap deps::mlir)
if(EXISTS ${MLIRD_LLVM_LIB}/libMLIRTestToLLVMIRTranslation.a)
  target_compile_definitions(mlird-translate-worker PRIVATE MLIRD_HAS_TEST_LIBRARIES)
endif()

# The same over libMLIR.so, which plugins need. They share its C++ library too.
add_executable(mlird-shared-worker opt_main.cc)
target_link_libraries(mlird-shared-worker PRIVATE mlird::worker mlird::heap
  ${MLIRD_OPT_MAIN} deps::shared_mlir)

# MLIR's runner libraries bring libMLIR.so and libLLVM.so along too.
add_executable(mlird-runner-worker runner_main.cc)
target_link_libraries(mlird-runner-worker PRIVATE mlird::runner deps::shared_mlir)

get_target_property(options mlird-shared-worker LINK_OPTIONS)
list(REMOVE_ITEM options -static-libstdc++ -static-libgcc)
set_target_properties(mlird-shared-worker mlird-runner-worker PROPERTIES
  LINK_OPTIONS "${options}" ENABLE_EXPORTS ON)
