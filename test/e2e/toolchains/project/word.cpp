// The build names the function, and the file that holds its result.
const char* FUNCTION() {
#ifdef WORD_FILE
  return
#include WORD_FILE
      ;
#else
  return "";
#endif
}
