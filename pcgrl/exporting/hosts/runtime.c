/* What Numba's code needs beside itself: memory, and the same mathematics on every machine. */
#include <stddef.h>
#include <stdint.h>

/* An array's memory. Those that are alive form a list, so that an error can lose none. */
typedef struct Block {
    struct Block *before, *after;
    int64_t users;
    char *data, *end;
} Block;

static Block first = {&first, &first, 0, 0, 0};

#if defined(__wasm__)
extern char __heap_base;

/* Takes the first gap that is large enough. The list is in the order of memory, and is short. */
static Block *take(size_t size, Block **before) {
    uint64_t at = (uintptr_t)&__heap_base;
    for (Block *next = first.after; ; next = next->after) {
        at = (at + 15) & ~15ull;
        if (next == &first || at + size <= (uintptr_t)next) {
            int64_t lack = (int64_t)((at + size + 65535) >> 16) - __builtin_wasm_memory_size(0);
            *before = next->before;
            if (lack > 0 && __builtin_wasm_memory_grow(0, lack) == (size_t)-1) return 0;
            return (Block *)(uintptr_t)at;
        }
        at = (uintptr_t)next->end;
    }
}
#define give_back(block)
#elif defined(_WIN32)
__declspec(dllimport) void *GetProcessHeap(void);
__declspec(dllimport) void *HeapAlloc(void *, uint32_t, size_t);
__declspec(dllimport) int HeapFree(void *, uint32_t, void *);
int DllMainCRTStartup(void *library, uint32_t reason, void *spare) { return 1; }
#define take(size, before) HeapAlloc(GetProcessHeap(), 0, size)
#define give_back(block) HeapFree(GetProcessHeap(), 0, block)
#else
void *malloc(size_t);
void free(void *);
#define take(size, before) malloc(size)
#define give_back(block) free(block)
#endif

void *NRT_MemInfo_alloc_aligned(int64_t size, uint32_t alignment) {
    Block *before = &first, *block;
    size_t whole = sizeof(Block) + alignment + size;
    if (size < 0 || size > 1 << 30 || !(block = take(whole, &before))) return 0;
    *block = (Block){before, before->after, 1, 0, (char *)block + whole};
    block->data = (char *)(((uintptr_t)(block + 1) + alignment - 1) & -(uintptr_t)alignment);
    return before->after = before->after->before = block;
}

static void release(Block *block) {
    block->before->after = block->after;
    block->after->before = block->before;
    give_back(block);
}

void *NRT_MemInfo_data_fast(Block *block) { return block->data; }
void NRT_incref(Block *block) { if (block) block->users++; }
void NRT_decref(Block *block) { if (block && !--block->users) release(block); }

/* Nothing outlives a call, but a kernel that raises an error has not let go of its arrays. */
void release_all(void) { while (first.after != &first) release(first.after); }

/* Numba calls this only for arrays without gaps. */
int numba_attempt_nocopy_reshape(
    int64_t old_count, int64_t *old_shape, int64_t *old_strides, int64_t count, int64_t *shape,
    int64_t *strides, int64_t size, int by_columns
) {
    for (int64_t i = 0; i < count; i++) {
        int64_t axis = by_columns ? i : count - 1 - i;
        strides[axis] = size;
        size *= shape[axis];
    }
    return 1;
}

/* A system's own functions differ in their last digits, and a seed's level would too. */
#define LN2 0.693147180559945309417
#define PI 3.14159265358979323846
typedef union { double number; uint64_t bits; } Word;

/* Returns the logarithm of what is left of `x` without its nearest power of two. */
static double log_of_rest(double x, double *power) {
    *power = 0;
    if (!(x > 0) || x == __builtin_inf()) return x == 0 ? -__builtin_inf() : x > 0 ? x : __builtin_nan("");
    Word word = {x < 0x1p-1000 ? *power = -100, x * 0x1p100 : x};
    int64_t shift = (int64_t)(word.bits - 0x3FE6A09E667F3BCD) >> 52; /* the root of a half */
    word.bits -= (uint64_t)shift << 52;
    *power += shift;
    double ratio = (word.number - 1) / (word.number + 1), square = ratio * ratio, sum = 0;
#pragma unroll
    for (int odd = 21; odd > 0; odd -= 2) sum = sum * square + 2.0 / odd;
    return ratio * sum;
}

double same_log(double x) { double power, rest = log_of_rest(x, &power); return power * LN2 + rest; }
double same_log2(double x) { double power, rest = log_of_rest(x, &power); return power + rest / LN2; }
double same_log10(double x) { return same_log(x) / same_log(10); }

double same_exp2(double x) {
    if (!(x > -1022 && x < 1023)) return x < 0 ? 0 : x * __builtin_inf();
    double whole = __builtin_floor(x + 0.5), rest = (x - whole) * LN2, sum = 1;
#pragma unroll
    for (int term = 13; term > 0; term--) sum = 1 + sum * rest * (1.0 / term);
    return sum * (Word){.bits = (uint64_t)(int64_t)(whole + 1023) << 52}.number;
}

double same_exp(double x) { return same_exp2(x / LN2); }
double same_tanh(double x) { return 1 - 2 / (same_exp(2 * x) + 1); }

double same_pow(double x, double y) {
    if (y != __builtin_floor(y) || __builtin_fabs(y) > 1024) return same_exp2(y * same_log2(x));
    double product = 1;
    for (int left = __builtin_fabs(y); left; left /= 2, x *= x) product *= left % 2 ? x : 1;
    return y < 0 ? 1 / product : product;
}

double same_cos(double x) {
    double rest = x - 2 * PI * __builtin_floor(x / (2 * PI) + 0.5), sum = 1;
#pragma unroll
    for (int even = 30; even > 0; even -= 2) sum = 1 - sum * rest * rest * (1.0 / (even * (even - 1)));
    return sum;
}

double same_sin(double x) { return same_cos(x - PI / 2); }

#define SINGLE(name) float same_##name##f(float x) { return same_##name(x); }
SINGLE(log) SINGLE(log2) SINGLE(log10) SINGLE(exp) SINGLE(exp2) SINGLE(tanh) SINGLE(cos) SINGLE(sin)
float same_powf(float x, float y) { return same_pow(x, y); }
