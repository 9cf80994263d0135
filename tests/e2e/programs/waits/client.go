// Sends a request to the port in its argument, and then serves nobody.
package main

import (
	"net"
	"os"
)

func main() {
	peer, _ := net.Dial("tcp", "127.0.0.1:"+os.Args[1])
	peer.Write([]byte("?"))
	peer.Read(make([]byte, 1))
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go listener.Accept()
	peer.Read(make([]byte, 1))
}
