package xla

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/xla/internal/pjrt"
)

const installCUDA = `pip install "jax[cuda13]"    (or cuda12, for a driver older than version 580)`

// cuda is a GPU of NVIDIA's, and the flags that tell XLA where its tools are.
type cuda struct {
	index int
	flags []pjrt.Flag
}

// cudaLibraries are what the plugin loads by name, each after those that it needs, by CUDA's major version.
var cudaLibraries = map[int32][]string{
	12: {"libcudart.so.12", "libnvJitLink.so.12", "libnvrtc.so.12", "libcublasLt.so.12", "libcublas.so.12", "libcufft.so.11", "libcudnn.so.9"},
	13: {"libcudart.so.13", "libnvJitLink.so.13", "libnvrtc.so.13", "libcublasLt.so.13", "libcublas.so.13", "libcufft.so.12", "libcudnn.so.9"},
}

// prepareCUDA looks for all that the plugin needs, since it ends the process for the lack of some.
func prepareCUDA(plugin string, pick picker) (gpu cuda, err error) {
	count, newest, err := askDriver()
	if err != nil {
		return gpu, err
	}
	if gpu.index, err = pick(count); err != nil {
		return gpu, err
	}
	// JAX's plugin lies in PACKAGES/jax_plugins/xla_cudaVERSION, and NVIDIA's libraries in PACKAGES/nvidia/*/lib.
	folder := filepath.Dir(plugin)
	packages, version := filepath.Dir(filepath.Dir(folder)), int32(0)
	if _, err := fmt.Sscanf(filepath.Base(folder), "xla_cuda%d", &version); err != nil {
		return gpu, nil //nolint:nilerr // A plugin that was built otherwise finds its own libraries.
	}
	if version > newest {
		return gpu, errors.Errorf("the plugin is for CUDA %d, and NVIDIA's driver supports only %d; update the driver, or install\n\t%s", version, newest, installCUDA)
	}
	for _, name := range cudaLibraries[version] {
		if _, err := pjrt.OpenLibrary(cmp.Or(append(glob(packages, "nvidia/*/lib/"+name), name)...)); err != nil {
			return gpu, errors.Errorf("a library of NVIDIA's is missing (%v); install them by\n\t%s", err, installCUDA)
		}
	}
	for _, assembler := range glob(packages, "nvidia/*/bin/ptxas") {
		gpu.flags = []pjrt.Flag{pjrt.TextFlag("xla_gpu_cuda_data_dir", filepath.Dir(filepath.Dir(assembler)))}
	}
	return gpu, nil
}

// askDriver returns the number of GPUs, and the newest major version of CUDA that can use them.
func askDriver() (gpus int, newest int32, _ error) {
	driver, err := pjrt.OpenLibrary("libcuda.so.1")
	if err == nil {
		_, err = pjrt.OpenLibrary("libnvidia-ml.so.1")
	}
	if err != nil {
		return 0, 0, errors.Wrap(err, "NVIDIA's driver is missing; install it from NVIDIA, and start a container with --gpus all")
	}
	var start func(flags uint32) int32
	var getCount, getVersion func(*int32) int32
	if err := cmp.Or(driver.Bind(&start, "cuInit"), driver.Bind(&getCount, "cuDeviceGetCount"), driver.Bind(&getVersion, "cuDriverGetVersion")); err != nil {
		return 0, 0, err
	}
	var count, version int32
	if code := cmp.Or(start(0), getCount(&count), getVersion(&version)); code != 0 || count == 0 {
		return 0, 0, errors.Errorf("NVIDIA's driver finds no GPU (CUDA's error %d); see what nvidia-smi and CUDA_VISIBLE_DEVICES say", code)
	}
	return int(count), version / 1000, nil
}
