package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

const forestSynopsis = `[flags] MODEL ROWS.csv

Prints a line of raw scores, one per class, for each row of a table. MODEL is what XGBoost
saves as JSON or UBJSON, or LightGBM as text. The table may also be Parquet, Arrow or .xlsx.

The columns are the model's features in order, unless a header has the model's own names
for them. An empty cell or NaN is a missing value.`

// forestBatchValues bounds the features, leaves and scores that one batch holds.
const forestBatchValues = 1 << 18

func runForest(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("forest", forestSynopsis)
	leaves := flags.Bool("leaves", false, "print the library's own number of the leaf in each tree instead")
	predict := flags.Bool("predict", false, "print what the library predicts instead: probabilities for a classifier")
	reading := readFlags{csv: data.CSVOptions{KeepEmpty: true}} // so that line i answers row i
	codes := flags.Bool("codes", false, "take numbers for the codes of categories, also if the model has their values from a data frame")
	reading.registerTable(flags)
	paths, err := parseArgs(flags, args, stdout)
	if err != nil {
		return err
	}
	if len(paths) != 2 {
		return usageErrorf("want a model and a table, got %d files", len(paths))
	}
	if *leaves && *predict {
		return usageErrorf("-leaves and -predict exclude each other")
	}
	model, err := forest.ReadFile(paths[0])
	if err != nil {
		return err
	}
	job := forestJob{model: model, apply: model.Scores, asCodes: *codes}
	switch {
	case *leaves:
		job.apply = model.Leaves
	case *predict:
		job.apply = model.Predict
	case model.Difference() != "":
		fmt.Fprintf(stderr, "note: %s; -predict prints that\n", model.Difference())
	}
	table, err := data.Glob(ctx, paths[1], reading.openTable)
	if err != nil {
		return withFlagNames(err)
	}
	defer table.Close()
	printNotes(stderr, nil, notesOf(table))
	if job.columns, err = featureColumns(table, model, reading.csv.Columns); err != nil {
		return errors.Wrap(err, paths[1])
	}
	emptyRows, unknown, err := job.print(ctx, stdout, table)
	if unknown > 0 {
		fmt.Fprintf(stderr, "note: %d cells hold a category that the model has not seen, and count as missing; if they are codes, use -codes\n", unknown)
	}
	if emptyRows > 0 {
		fmt.Fprintf(stderr, "note: every value is missing in %d of the rows, which are scored like the others\n", emptyRows)
	}
	return err
}

// featureColumns names the column of each of the model's features. Columns that
// the user has chosen are taken in that order.
func featureColumns(table *data.File, model *forest.Forest, chosen []string) ([]string, error) {
	index, err := table.Index()
	if err != nil {
		return nil, err
	}
	if chosen == nil {
		chosen = model.FeatureNames()
	}
	columns, err := matchNames(index.Streams, chosen)
	if err != nil {
		return nil, err
	}
	missing := table.Missing()
	for len(columns) > model.Features() && missing[columns[len(columns)-1].Name] == index.Sequences() {
		columns = columns[:len(columns)-1] // left by a delimiter at the end of each line
	}
	if len(columns) != model.Features() {
		return nil, errors.Errorf("the table has %d columns, and the model takes %d features; choose them with -columns", len(columns), model.Features())
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		if names[i] = column.Name; column.DType == array.String && model.Categories(i) == nil {
			return nil, errors.Errorf("column %q holds text, and the model has no names for it; give each category as its integer code", column.Name)
		}
	}
	return names, nil
}

// matchNames returns the columns with the features' names, or all of them if none has one.
func matchNames(columns []data.Stream, features []string) ([]data.Stream, error) {
	// LightGBM saves a space in a name as an underscore.
	loosely := func(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "_")) }
	exact, loose := map[string]data.Stream{}, map[string]data.Stream{}
	for _, column := range columns {
		exact[column.Name], loose[loosely(column.Name)] = column, column
	}
	var matched []data.Stream
	var missing []string
	for _, name := range features {
		column, ok := exact[name]
		if !ok {
			column, ok = loose[loosely(name)]
		}
		if ok {
			matched = append(matched, column)
		} else {
			missing = append(missing, name)
		}
	}
	switch {
	case len(matched) == 0:
		return columns, nil
	case len(missing) > 0:
		return nil, errors.Errorf("the header lacks %d of the model's features, the first of them %q; list the columns in -columns", len(missing), missing[0])
	default:
		return matched, nil
	}
}

// forestJob applies a model to some columns of a table.
type forestJob struct {
	model   *forest.Forest
	columns []string
	apply   func(rows *graph.Node) *graph.Node
	asCodes bool
}

// build returns what to print for a batch, how many of its rows have no value, and how many cells an unknown category.
func (j forestJob) build(in graph.Inputs) []*graph.Node {
	columns := lists.Map(j.columns, in.Get)
	var x *graph.Node
	if j.asCodes {
		x = nodes.Stack(1, lists.Map(columns, func(c *graph.Node) *graph.Node { return nodes.Cast(c, array.Float64) })...)
	} else {
		x = j.model.Rows(columns...)
	}
	count := func(flags *graph.Node) *graph.Node { return nodes.Sum(nodes.Cast(flags, array.Int64)) }
	unknown := nodes.And(nodes.IsNaN(x), nodes.Stack(1, lists.Map(columns, isGiven)...))
	return []*graph.Node{j.apply(x), count(nodes.All(nodes.IsNaN(x), 1)), count(unknown)}
}

func isGiven(column *graph.Node) *graph.Node {
	if column.DType() == array.String {
		return nodes.NotEqual(column, column.Graph().Const(array.Scalar("")))
	}
	return nodes.Not(nodes.IsNaN(nodes.Cast(column, array.Float64)))
}

func (j forestJob) print(ctx context.Context, stdout io.Writer, table data.Source) (emptyRows, unknown int64, err error) {
	batchSize := max(forestBatchValues/(j.model.Features()+j.model.Trees()+j.model.Outputs()), 1)
	reader, err := data.NewReader(table, data.Config{BatchSize: batchSize, InOrder: true})
	if err != nil {
		return 0, 0, withFlagNames(err)
	}
	predict := reprise.NewFunc(j.build, reprise.FuncOptions{})
	var text []byte
	for batch, err := range reader.Sweep(ctx, 0) {
		if err != nil {
			return 0, 0, withFlagNames(err)
		}
		results, err := predict.Run(ctx, batch.Arrays)
		if err != nil {
			return 0, 0, err
		}
		batch.Release()
		text, emptyRows = appendRows(text[:0], results[0]), emptyRows+array.Data[int64](results[1])[0]
		unknown += array.Data[int64](results[2])[0]
		if _, err := stdout.Write(text); err != nil {
			return 0, 0, errors.WithStack(err)
		}
	}
	return emptyRows, unknown, nil
}

// appendRows formats a matrix of int64 or float64 as CSV.
func appendRows(text []byte, m *array.Array) []byte {
	rows, cols := m.Shape()[0], m.Shape()[1]
	for row := range rows {
		for i := row * cols; i < (row+1)*cols; i++ {
			if i > row*cols {
				text = append(text, ',')
			}
			if m.DType() == array.Int64 {
				text = strconv.AppendInt(text, array.Data[int64](m)[i], 10)
			} else {
				text = strconv.AppendFloat(text, m.Float(i), 'g', -1, 64)
			}
		}
		text = append(text, '\n')
	}
	return text
}
