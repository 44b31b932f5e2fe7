package mpi

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

func TestFindJob(t *testing.T) {
	for _, c := range []struct {
		env    string
		size   int
		family *family
		fault  string
	}{
		{"", 1, nil, ""},
		{"SLURM_NTASKS=4", 1, nil, ""}, // a batch script, outside srun
		{"SLURM_STEP_NUM_TASKS=1", 1, nil, ""},
		{"OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=0 SLURM_STEP_NUM_TASKS=2", 4, openMPI, ""},
		{"PMI_SIZE=3 MPI_LOCALNRANKS=3", 3, mpich, ""},
		{"PMI_SIZE=8 SLURM_STEP_NUM_TASKS=8", 8, mpich, ""},
		{"PMIX_RANK=5 SLURM_STEP_NUM_TASKS=8", 8, openMPI, ""},
		{"SLURM_STEP_NUM_TASKS=8", 0, nil, "--mpi=pmix"},
		{"PMIX_RANK=0", 0, nil, "how many"},
		{"PMI_SIZE=many", 0, mpich, "not a number"},
	} {
		env := map[string]string{}
		for _, pair := range strings.Fields(c.env) {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		j, err := findJob(func(name string) string { return env[name] })
		if j.size != c.size || j.family != c.family || (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: got %+v, %v", c.env, j, err)
		}
	}
}

func TestAloneNeedsNoLibrary(t *testing.T) {
	c, err := World{Library: "absent"}.Join(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	a := array.Vector(1.0, 2)
	if c.Rank() != 0 || c.Size() != 1 || c.AllReduce(a) != nil || c.Broadcast(a, 0) != nil || !a.Equal(array.Vector(1.0, 2)) {
		t.Errorf("rank %d of %d has %v", c.Rank(), c.Size(), a)
	}
	if c.AllReduce(array.Scalar[int64](1)) == nil || c.AllReduce(nil) == nil || c.Broadcast(a, 1) == nil || c.Broadcast(array.Scalar(""), 0) == nil {
		t.Error("a bad argument was taken")
	}
	if c.Close() != nil || c.AllReduce(a) == nil {
		t.Error("a closed connection still works")
	}
}
