#pragma once

// Compiles a function's plain loops for each x86-64 level and picks one at run time. Elementwise
// arithmetic gives the same bits on all of them. Loops that need more than that use Highway.
#if defined(__x86_64__) && !defined(__clang__)
#define SOMKIT_VECTORIZED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define SOMKIT_VECTORIZED
#endif
