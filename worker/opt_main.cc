// mlird-worker and mlird-shared-worker have no main of their own. They link the stock mlir-opt's,
// from libMLIRMlirOptMain.a, and mlir_abi/start_seams.cc takes over where that calls MlirOptMain.
