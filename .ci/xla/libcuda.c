// A stand-in for NVIDIA's driver, so that the real CUDA plugin runs on a machine with no GPU. It shows two
// H100 of 4 GiB, allocates and copies in the host's memory, and launches nothing: results hold no numbers.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, GPUS = 2 };
static const size_t MEMORY = (size_t)4 << 30;

#define SUCCEEDS(name) int name(void) { return SUCCESS; }
#define GIVES(name, type, value) int name(type *out) { *out = (value); return SUCCESS; }
#define CREATES(name) GIVES(name, void *, calloc(1, 8))

SUCCEEDS(nvmlInit_v2)
int nvmlSystemGetDriverVersion(char *version, unsigned room) { snprintf(version, room, "580.0.0"); return SUCCESS; }
SUCCEEDS(cuInit)
GIVES(cuDeviceGetCount, int, GPUS)
GIVES(cuDriverGetVersion, int, 13000)
GIVES(cuDeviceTotalMem_v2, size_t, MEMORY)
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return SUCCESS; }
int cuDeviceGetName(char *name, int room, int device) { snprintf(name, room, "stand-in"); return SUCCESS; }
int cuDeviceGetPCIBusId(char *id, int room, int device) { snprintf(id, room, "0000:0%d:00.0", device + 1); return SUCCESS; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = *total = MEMORY; return SUCCESS; }
int cuGetErrorName(int code, const char **name) { *name = "an error of the stand-in"; return SUCCESS; }
int cuGetErrorString(int code, const char **name) { return cuGetErrorName(code, name); }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  static const int h100[256] = {
      [1] = 1024,     [2] = 1024,  [3] = 1024,     [4] = 64,     [5] = 2147483647, [6] = 65535, [7] = 65535,
      [8] = 49152,    [10] = 32,   [12] = 65536,   [13] = 1980000, [16] = 132,     [36] = 2619000, [37] = 5120,
      [38] = 52428800, [39] = 2048, [75] = 9,      [81] = 233472, [82] = 65536,    [97] = 232448, [102] = 1,
      [106] = 32,
  };
  *value = h100[attribute % 256];
  return SUCCESS;
}

static char contexts[GPUS];
static __thread void *current;
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) { *flags = *active = 0; return SUCCESS; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &contexts[device]; return SUCCESS; }
int cuCtxSetCurrent(void *context) { current = context; return SUCCESS; }
int cuCtxGetStreamPriorityRange(int *least, int *greatest) { *least = 0, *greatest = -1; return SUCCESS; }
GIVES(cuCtxGetCurrent, void *, current)
GIVES(cuCtxGetDevice, int, (char *)current - contexts)
GIVES(cuPointerGetAttribute, int, current ? (char *)current - contexts : 0)  // XLA asks only for the device
GIVES(cuDeviceCanAccessPeer, int, 0)
SUCCEEDS(cuDevicePrimaryCtxSetFlags_v2)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuCtxSynchronize)

CREATES(cuStreamCreate)
CREATES(cuStreamCreateWithPriority)
CREATES(cuEventCreate)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamQuery)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuEventQuery)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize)
int cuStreamIsCapturing(void *stream, int *status) { *status = 0; return SUCCESS; }
int cuLaunchHostFunc(void *stream, void (*function)(void *), void *data) { function(data); return SUCCESS; }

int cuMemAlloc_v2(void **memory, size_t bytes) {
  return bytes <= MEMORY && posix_memalign(memory, 4096, bytes) == 0 ? SUCCESS : OUT_OF_MEMORY;
}
int cuMemHostAlloc(void **memory, size_t bytes) { return cuMemAlloc_v2(memory, bytes); }
int cuMemFree_v2(void *memory) { free(memory); return SUCCESS; }
int cuMemFreeHost(void *memory) { return cuMemFree_v2(memory); }

// Reserved addresses are memory already, so that mapping has nothing left to do.
int cuMemAddressReserve(void **memory, size_t bytes) {
  *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return *memory == MAP_FAILED ? OUT_OF_MEMORY : SUCCESS;
}
int cuMemAddressFree(void *memory, size_t bytes) { return munmap(memory, bytes); }
int cuMemCreate(uint64_t *handle, size_t bytes) { *handle = 1; return bytes <= MEMORY ? SUCCESS : OUT_OF_MEMORY; }
GIVES(cuMemGetAllocationGranularity, size_t, 2 << 20)
SUCCEEDS(cuMemMap)
SUCCEEDS(cuMemSetAccess)
SUCCEEDS(cuMemUnmap)
SUCCEEDS(cuMemRelease)

#define COPIES(name) int name(void *to, const void *from, size_t bytes) { memmove(to, from, bytes); return SUCCESS; }
COPIES(cuMemcpyHtoD_v2)
COPIES(cuMemcpyHtoDAsync_v2)
COPIES(cuMemcpyDtoH_v2)
COPIES(cuMemcpyDtoHAsync_v2)
COPIES(cuMemcpyDtoDAsync_v2)
int cuMemsetD8Async(void *to, uint8_t value, size_t count) { memset(to, value, count); return SUCCESS; }
int cuMemsetD32Async(uint32_t *to, uint32_t value, size_t count) {
  while (count--) *to++ = value;
  return SUCCESS;
}

CREATES(cuModuleLoadData)
CREATES(cuModuleLoadFatBinary)
CREATES(cuModuleGetFunction)
GIVES(cuFuncGetAttribute, int, 0)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuFuncSetCacheConfig)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuLaunchKernelEx)
int cuModuleGetGlobal_v2(void **memory, size_t *bytes) {
  *memory = aligned_alloc(4096, *bytes = 1 << 20);
  return SUCCESS;
}

// CUDA's runtime, cuBLAS and cuDNN need tables that only the real driver has, so this stands in for them too.
// Without cuBLAS, XLA compiles all the same.
const char *cublasGetStatusString(int code) { return "the stand-in has no cuBLAS"; }
CREATES(cudnnCreate)
SUCCEEDS(cudnnSetStream)
int cudnnGetProperty(int part, int *value) { *value = (int[]){9, 29, 0}[part]; return SUCCESS; }
GIVES(cudaGetDeviceCount, int, GPUS)
GIVES(cudaRuntimeGetVersion, int, 13000)
GIVES(cudaDriverGetVersion, int, 13000)
SUCCEEDS(cudaSetDevice)
SUCCEEDS(cudaGetLastError)
SUCCEEDS(cudaPeekAtLastError)
GIVES(cudaGetDevice, int, current ? (char *)current - contexts : 0)
