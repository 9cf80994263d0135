// Spends its time in the standard library's assembly, and then blocks in a system call.
package main

import (
	"crypto/sha256"
	"fmt"
	"syscall"
)

//go:noinline
func awaitLine() {
	syscall.Read(0, make([]byte, 1))
}

//go:noinline
func hashBlocks(block []byte) {
	for i := 0; i < 150; i++ {
		block[0] = sha256.Sum256(block)[0]
	}
}

func main() {
	fmt.Println("held")
	awaitLine()
	hashBlocks(make([]byte, 1<<20))
}
