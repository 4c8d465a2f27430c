const char* FUNCTION() {
  return
#include WORD_FILE
      ;
}
