package main

func Example() {
	main()
	// Output:
	// y        [-1.342 -0.447 0.447 1.342]
	// dy[0]/dx [0.268 -0.358 -0.089 0.179]
}
