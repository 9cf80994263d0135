/* One slow function and one long wait. Usage: slow PORT SECONDS */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char bytes[1 << 20];

static __attribute__((noinline)) size_t checksum(double seconds)
{
	size_t sum = 0;

	while ((double)clock() / CLOCKS_PER_SEC < seconds) {
		for (int i = 0; i < 50; i++) {
			memset(bytes, i + 1, sizeof(bytes) - 1);
			sum += strlen(bytes);
		}
	}
	return sum;
}

static __attribute__((noinline)) int fetch(long port)
{
	const struct sockaddr_in peer = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	return connect(fd, (const struct sockaddr *)&peer, sizeof(peer)) || write(fd, "?", 1) != 1 ||
	       read(fd, bytes, 1) != 1;
}

int main(int argc, char **argv)
{
	return argc != 3 || !checksum(strtod(argv[2], NULL)) || fetch(strtol(argv[1], NULL, 10));
}
