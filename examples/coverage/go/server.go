package main

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

func answer(request string) string {
	if strings.HasPrefix(request, "GET ") {
		return "read" /* RAN */
	}
	return "written" /* UNREACHED */
}

// On plain sockets, since net/http would take a minute to compile.
func main() {
	port, _ := strconv.Atoi(os.Args[1])
	server, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.Bind(server, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	syscall.Listen(server, 8)
	for {
		client, _, _ := syscall.Accept(server)
		request := make([]byte, 4096)
		if size, _ := syscall.Read(client, request); size > 0 {
			syscall.Write(client, []byte("HTTP/1.0 200 OK\r\n\r\n"+answer(string(request))))
		}
		syscall.Close(client)
	}
}
