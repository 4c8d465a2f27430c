// mlird-worker has no main of its own. It links the stock mlir-opt's, from libMLIRMlirOptMain.a,
// and driver_seams.cc takes over where that calls MlirOptMain.
