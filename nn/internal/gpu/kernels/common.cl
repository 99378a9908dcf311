// The kernels are written in the common subset of OpenCL C 1.2 and CUDA C. Package gpu defines the opcodes and the tiles' sizes.
//
// No kernel is compiled for a shape. Each reads instructions, which Go has written as the structs of these files.
// Each number is written by one thread and each sum has a fixed order, so results repeat exactly.
#ifdef __CUDACC__
#define KERNEL(name, threads) extern "C" __global__ void __launch_bounds__(threads) name(ARGUMENTS)
#define FUNCTION static __device__ __forceinline__
#define SEPARATE FUNCTION
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define THREAD ((int)threadIdx.x)
#define GROUP ((int)blockIdx.x)
#define BARRIER __syncthreads()
#define FLOAT4 make_float4
#else
#define KERNEL(name, threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void name(ARGUMENTS)
#define FUNCTION static inline
#define SEPARATE static __attribute__((noinline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define THREAD ((int)get_local_id(0))
#define GROUP ((int)get_group_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FLOAT4 (float4)
#endif

// From code[table] on, each group of a launch finds the address of its first instruction, and which piece of the work is its own.
#define ARGUMENTS GLOBAL const int *RESTRICT code, GLOBAL float *state, GLOBAL float *arena, int table
#define FIRST_INSTRUCTION ((GLOBAL const Instruction *)(code + code[table + 2 * GROUP]))
#define PIECE (code[table + 2 * GROUP + 1])

// An Instruction is followed by its operands: the offsets of its outputs, those of its inputs, and its arguments.
typedef struct {
  int opcode, length, items;
} Instruction;
#define OPERANDS(Type, instruction) ((GLOBAL const Type *)((instruction) + 1))

// The weights, their gradient and the optimiser's moments lie in state, and have negative offsets. Only arena is aligned for float4.
#define AT(offset) ((offset) < 0 ? state + ~(offset) : arena + (offset))
#define VECTORS_AT(offset) ((GLOBAL float4 *)(arena + (offset)))
#define INTEGERS_AT(offset) ((GLOBAL int *)(arena + (offset)))

#define ZEROS FLOAT4(0.f, 0.f, 0.f, 0.f)

FUNCTION float4 fma4(float a, float4 b, float4 c) {
  return FLOAT4(fma(a, b.x, c.x), fma(a, b.y, c.y), fma(a, b.z, c.z), fma(a, b.w, c.w));
}

// Comparisons keep a NaN, where fmax would drop it.
FUNCTION float clamped(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

FUNCTION float activated(int opcode, float x) { return opcode == TANH ? tanh(x) : opcode == RELU && x < 0.f ? 0.f : x; }
