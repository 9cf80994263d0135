// One slow function and one long wait. Usage: slow PORT SECONDS
package main

import (
	"crypto/sha256"
	"net"
	"os"
	"time"
)

//go:noinline
func checksum(length time.Duration) {
	bytes := make([]byte, 1<<20)
	for start := time.Now(); time.Since(start) < length; {
		bytes[0] = sha256.Sum256(bytes)[0]
	}
}

//go:noinline
func fetch(port string) {
	peer, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		panic(err)
	}
	peer.Write([]byte("?"))
	peer.Read(make([]byte, 1))
}

func main() {
	length, _ := time.ParseDuration(os.Args[2] + "s")
	checksum(length)
	fetch(os.Args[1])
}
