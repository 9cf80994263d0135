/* Qualities here are sizes. Durations would do too, but they also follow whatever else the machine is doing.
 */
#include "demo/store.h"

#include "demo/scene.h"

#include <earshot.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum { JOURNAL_SIZE = 1 << 20 };

struct row {
	uint64_t visits;
	char description[120];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct row table[STORE_ROWS + STORE_QUERY_ROWS_MAX];
static int journal;
static off_t journal_offset;
static earshot_cog query_cog, write_cog;

void store_open(void)
{
	query_cog = earshot_register("db.query");
	write_cog = earshot_register("fs.write");
	journal = scene_open_scratch_file();
}

void store_close(void)
{
	close(journal);
}

void store_query(uint32_t first_row, uint32_t n_rows)
{
	pthread_mutex_lock(&lock);
	for (uint32_t i = 0; i < n_rows; i++)
		table[first_row + i].visits++;
	pthread_mutex_unlock(&lock);
	earshot_emit_size(query_cog, n_rows * sizeof(struct row));
}

bool store_journal(uint32_t first_row, uint32_t n_rows)
{
	struct row rows[STORE_QUERY_ROWS_MAX];
	const size_t size = n_rows * sizeof(struct row);

	/* Written from a copy, so that a slow disk holds up one worker and not all. */
	pthread_mutex_lock(&lock);
	for (uint32_t i = 0; i < n_rows; i++)
		rows[i] = table[first_row + i];

	const off_t offset = journal_offset;

	journal_offset = (offset + (off_t)size) % JOURNAL_SIZE;
	pthread_mutex_unlock(&lock);
	if (pwrite(journal, rows, size, offset) != (ssize_t)size)
		return false;
	earshot_emit_size(write_cog, size);
	return true;
}

void store_back_up(int fd)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < STORE_ROWS; i++)
		if (write(fd, &table[i], sizeof(table[i])) < 0)
			break;
	pthread_mutex_unlock(&lock);
}

void store_move_journal(const char *path)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || dup2(fd, journal) < 0)
		scene_fail("move the journal");
	close(fd);
}
