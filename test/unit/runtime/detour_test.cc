#include "worker/runtime/detour.h"

#include "gtest/gtest.h"

#if defined(__x86_64__)
// Each but the last returns its argument plus one.
asm(R"(
  .text
  .balign 16
WithFrame:
  endbr64
  push %r12
  mov %rdi, %r12
  sub $0x128, %rsp
  lea 1(%r12), %rax
  add $0x128, %rsp
  pop %r12
  ret
  .balign 16
WithScaledAddress:
  lea 1(,%rdi,1), %rax
  ret
  .balign 16
WithJump:
  lea 1(%rdi), %rax
  {disp32} jmp 1f
  ud2
1: ret
  .balign 16
WithOwnAddress:
  lea 0(%rip), %rax
  lea 1(%rdi), %rax
  ret
  .balign 16
BeforeAnother:
  lea 1(%rdi), %eax
  ret
  push %rbp
  .balign 16
Empty:
  ret
  .balign 16
)");

namespace mlird {

using Function = int64_t(int64_t);
Function WithFrame asm("WithFrame"),
    WithScaledAddress asm("WithScaledAddress"), WithJump asm("WithJump"),
    WithOwnAddress asm("WithOwnAddress"), BeforeAnother asm("BeforeAnother"), Empty asm("Empty");

namespace {

int64_t Negate(int64_t number) { return -number; }

Function* DetourToNegate(Function* function) {
  return reinterpret_cast<Function*>(
      Detour(reinterpret_cast<void*>(function), reinterpret_cast<void*>(Negate)));
}

TEST(DetourTest, CallsGoToTheReplacementAndTheOriginalStillWorks) {
  for (Function* function : {WithFrame, WithJump}) {
    Function* original = DetourToNegate(function);
    ASSERT_NE(original, nullptr);
    EXPECT_EQ(function(5), -5);
    EXPECT_EQ(original(5), 6);
  }
}

TEST(DetourTest, AnEmptyFunctionLendsThePaddingBehindIt) {
  Function* original = DetourToNegate(Empty);
  ASSERT_NE(original, nullptr);
  EXPECT_EQ(Empty(5), -5);
  original(5);
}

TEST(DetourTest, WhatCannotBeMovedIsLeftAsItWas) {
  for (Function* function : {WithScaledAddress, WithOwnAddress, BeforeAnother}) {
    EXPECT_EQ(DetourToNegate(function), nullptr);
    EXPECT_EQ(function(5), 6);
  }
}

}  // namespace
}  // namespace mlird
#endif
