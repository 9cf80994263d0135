/* A JACK client that sends each line of hexadecimal bytes that it reads on sender:midi. After the line
 * "flood" it adds to every period controllers 20 to 27 and programs 0 and 1, until "calm".
 */
#include <jack/jack.h>
#include <jack/midiport.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Nothing of a period with 2,000 arrives through PipeWire. */
enum { MESSAGES_MAX = 4096, FLOOD_MAX = 1000 };

static jack_port_t *port;
static struct message {
	unsigned char bytes[3];
	int size;
} messages[MESSAGES_MAX];
static atomic_int n_read;
static atomic_bool is_flooding;

static void flood(void *buffer)
{
	static unsigned n;

	for (int i = 0; i < FLOOD_MAX && jack_midi_max_event_size(buffer) > 16; i++, n++) {
		if (n % 9)
			jack_midi_event_write(buffer, 0, (unsigned char[]){ 0xB0, 19 + n % 9, n % 127 }, 3);
		else
			jack_midi_event_write(buffer, 0, (unsigned char[]){ 0xC0, n / 9 % 2 }, 2);
	}
}

static int process(jack_nframes_t n_frames, void *context)
{
	static int n_sent;
	void *buffer = jack_port_get_buffer(port, n_frames);

	(void)context;
	if (!buffer)
		return 0;
	jack_midi_clear_buffer(buffer);
	for (; n_sent < n_read; n_sent++)
		jack_midi_event_write(buffer, 0, messages[n_sent].bytes, (size_t)messages[n_sent].size);
	if (is_flooding)
		flood(buffer);
	return 0;
}

int main(void)
{
	jack_client_t *client = jack_client_open("sender", JackNoStartServer, NULL);
	char line[64];

	if (!client)
		return 1;
	port = jack_port_register(client, "midi", JACK_DEFAULT_MIDI_TYPE, JackPortIsOutput, 0);
	jack_set_process_callback(client, process, NULL);
	if (jack_activate(client))
		return 1;
	fputs("ready\n", stderr);
	while (n_read < MESSAGES_MAX && fgets(line, sizeof(line), stdin)) {
		struct message *next = &messages[n_read];

		if (!strcmp(line, "flood\n") || !strcmp(line, "calm\n")) {
			is_flooding = *line == 'f';
			continue;
		}
		next->size = 0;
		for (char *at = line, *end; next->size < 3; at = end) {
			const unsigned long byte = strtoul(at, &end, 16);

			if (end == at)
				break;
			next->bytes[next->size++] = (unsigned char)byte;
		}
		n_read += next->size > 0;
	}
	return jack_client_close(client);
}
