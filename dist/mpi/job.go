package mpi

import (
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

const libraryVariable = "REPRISE_MPI_LIBRARY"

// A family is a set of MPI libraries that share a binary interface.
type family struct {
	name      string
	libraries []string // to try, in order
	install   string
}

var (
	openMPI = &family{
		name:      "Open MPI",
		libraries: []string{"libmpi.so.40", "libmpi.40.dylib", "/opt/homebrew/lib/libmpi.40.dylib"},
		install:   "apt install openmpi-bin, dnf install openmpi, or brew install open-mpi",
	}
	mpich = &family{
		name:      "MPICH",
		libraries: []string{"libmpich.so.12", "libmpi.so.12", "libmpi.12.dylib", "/opt/homebrew/lib/libmpi.12.dylib"},
		install:   "apt install mpich, dnf install mpich, or brew install mpich",
	}
)

// familyOf recognizes a library by its account of its version, or returns nil.
func familyOf(version string) *family {
	switch {
	case strings.Contains(version, "Open MPI"):
		return openMPI
	case strings.Contains(version, "MPICH"), strings.Contains(version, "Intel(R) MPI"), strings.Contains(version, "MVAPICH"):
		return mpich
	default:
		return nil
	}
}

// A job is what the launcher says of the processes that it started.
type job struct {
	size     int
	launcher string
	family   *family // whose library suits the launcher
	strict   bool    // whether no other family can
}

// findJob reads the launcher's variables. Slurm's come last, since mpirun
// inherits them when it runs inside an allocation.
func findJob(getenv func(string) string) (job, error) {
	var j job
	var variable string
	switch {
	case getenv("OMPI_COMM_WORLD_SIZE") != "":
		variable, j = "OMPI_COMM_WORLD_SIZE", job{launcher: "Open MPI's mpirun", family: openMPI, strict: true}
	case getenv("PMI_SIZE") != "" && getenv("MPI_LOCALNRANKS") != "":
		variable, j = "PMI_SIZE", job{launcher: "MPICH's mpirun", family: mpich, strict: true}
	case getenv("PMI_SIZE") != "":
		variable, j = "PMI_SIZE", job{launcher: "a PMI launcher", family: mpich}
	case getenv("SLURM_STEP_NUM_TASKS") != "" && getenv("PMIX_RANK") != "":
		variable, j = "SLURM_STEP_NUM_TASKS", job{launcher: "srun --mpi=pmix", family: openMPI}
	case getenv("SLURM_STEP_NUM_TASKS") != "" && getenv("SLURM_STEP_NUM_TASKS") != "1":
		return j, errors.New("srun started several tasks that cannot find each other: give it --mpi=pmix for Open MPI, or --mpi=pmi2 for MPICH")
	case getenv("PMIX_RANK") != "" && getenv("SLURM_STEP_NUM_TASKS") == "":
		return j, errors.New("the launcher does not say how many processes it started: use mpirun or srun")
	default:
		return job{size: 1}, nil
	}
	size, err := strconv.Atoi(getenv(variable))
	if err != nil || size < 1 {
		return j, errors.Errorf("$%s is %.40q, which is not a number of processes", variable, getenv(variable))
	}
	j.size = size
	return j, nil
}

// advice says how to get the library that the job needs.
func (j job) advice() string {
	return "the job was started by " + j.launcher + ", so install " + j.family.name + " on every host (" + j.family.install +
		"), or set " + libraryVariable + " to the path of its library"
}
