/* The dot product of two words of four signed bytes. */
#pragma once

/* NVRTC has __dp4a only from 12.3 on. */
__device__ __forceinline__ int dot_bytes(int a, int b, int sum) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
