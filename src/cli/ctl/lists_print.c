#include "cli/ctl/lists_print.h"

#include "base/macros.h"
#include "base/number.h"
#include "base/report.h"
#include "base/words.h"
#include "osc/client.h"

#include <errno.h>
#include <stdlib.h>

enum { FIELDS_MAX = 5, FIELD_MAX = 1024, ROWS_MAX = 1 << 16, PAGE_HEAD = 3, TRIES = 10 };

struct list {
	const char *name; /* its address and its JSON key */
	int n_fields;
	const char *heading[FIELDS_MAX];
	void (*print_json)(char *const *field);

	size_t n_rows, n_fetched;
	double hash;
	char **field; /* row after row */
};

static void forget_rows(struct list *list)
{
	for (size_t i = 0; i < list->n_fetched; i++)
		free(list->field[i]);
	free((void *)list->field);
	list->field = NULL;
	list->n_fetched = 0;
}

/* Returns -EAGAIN if the list has changed since its first page. */
static int take_page(struct list *list, const struct osc_message *page, struct problem *problem)
{
	const int n_strings = page->n_arguments - PAGE_HEAD;
	double n_rows;
	double hash;
	struct text text;

	if (!osc_message_number(page, 1, &n_rows) || !osc_message_number(page, 2, &hash) || n_rows < 0 ||
	    n_rows > ROWS_MAX || n_strings % list->n_fields)
		goto malformed;
	if (!list->field) {
		list->n_rows = (size_t)n_rows;
		list->hash = hash;
		list->field = (char **)calloc(list->n_rows + 1, FIELDS_MAX * sizeof(char *));
	}
	if (!list->field)
		return problem_set(problem, -ENOMEM, "out of memory");
	if (hash != list->hash)
		return problem_set(problem, -EAGAIN, "the %s keep changing: try again", list->name);
	if ((list->n_rows && !n_strings) ||
	    list->n_fetched + (size_t)n_strings > list->n_rows * (size_t)list->n_fields)
		goto malformed;
	for (int i = 0; i < n_strings; i++) {
		if (!osc_message_string(page, PAGE_HEAD + i, &text) || text.length > FIELD_MAX)
			goto malformed;
		list->field[list->n_fetched] = strdup(text.bytes);
		if (!list->field[list->n_fetched++])
			return problem_set(problem, -ENOMEM, "out of memory");
	}
	return 0;
malformed:
	return problem_set(problem, -EBADMSG, "the server's list of %s is malformed", list->name);
}

static int fetch(struct list *list, struct osc_client *client, struct problem *problem)
{
	char address[16];
	int error;

	snprintf(address, sizeof(address), "/%s", list->name);
	forget_rows(list);
	do {
		lo_message question = lo_message_new();
		struct osc_message page;

		if (question)
			lo_message_add_int32(question, (int32_t)list->n_fetched / list->n_fields);
		error = osc_client_ask(client, address, question, &page, problem);
		if (error)
			return error;
		error = take_page(list, &page, problem);
		osc_message_release(&page);
	} while (!error && list->n_fetched < list->n_rows * (size_t)list->n_fields);
	return error;
}

static void print_row(const struct list *list, const char *const *field, const int width[FIELDS_MAX])
{
	char escaped[TEXT_ESCAPED_SIZE(FIELD_MAX)];
	int n_fields = list->n_fields;

	while (n_fields > 1 && !*field[n_fields - 1])
		n_fields--;
	for (int i = 0; i < n_fields; i++)
		printf("%-*s", i + 1 < n_fields ? width[i] + 2 : 0,
		       text_escape(text_of(field[i]), escaped, sizeof(escaped)));
	putchar('\n');
}

static void print_table(const struct list *list)
{
	char escaped[TEXT_ESCAPED_SIZE(FIELD_MAX)];
	int width[FIELDS_MAX] = { 0 };

	for (size_t i = 0; i < list->n_fetched; i++) {
		const size_t column = i % (size_t)list->n_fields;
		const size_t length = strlen(text_escape(text_of(list->field[i]), escaped, sizeof(escaped)));

		width[column] = MAX(width[column], (int)MAX(length, strlen(list->heading[column])));
	}
	if (list->n_rows)
		print_row(list, list->heading, width);
	for (size_t i = 0; i < list->n_fetched; i += (size_t)list->n_fields)
		print_row(list, (const char *const *)list->field + i, width);
}

static void print_json(const struct list *list)
{
	printf("{\"%s\": [", list->name);
	for (size_t i = 0; i < list->n_fetched; i += (size_t)list->n_fields) {
		fputs(i ? ", {" : "{", stdout);
		list->print_json(list->field + i);
		putchar('}');
	}
	puts("]}");
}

static int print(struct list *list, const struct address *osc, bool as_json)
{
	struct osc_client client;
	struct problem problem;
	int error = osc_client_open(&client, osc, &problem);

	if (!error)
		error = fetch(list, &client, &problem);
	for (int i = 1; i < TRIES && error == -EAGAIN; i++)
		error = fetch(list, &client, &problem);
	osc_client_close(&client);
	if (!error)
		(as_json ? print_json : print_table)(list);
	forget_rows(list);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}

static void print_route(char *const *field)
{
	static const char *const keys[] = { "name", "port", "peer", "origin", "state" };

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		printf("%s\"%s\": ", i ? ", " : "", keys[i]);
		text_write_json(text_of(field[i]), stdout);
	}
}

static void print_value(struct text value)
{
	double number;

	if (!number_parse(value, &number))
		printf("%.9g", number);
	else if (word_is(value, "yes") || word_is(value, "no"))
		fputs(word_is(value, "yes") ? "true" : "false", stdout);
	else
		text_write_json(value, stdout);
}

static void print_rule(char *const *field)
{
	const char *joiner = "";

	fputs("\"pattern\": ", stdout);
	text_write_json(text_of(field[0]), stdout);
	fputs(", \"effect\": ", stdout);
	if (*field[1])
		text_write_json(text_of(field[1]), stdout);
	else
		fputs("null", stdout);
	fputs(", \"keys\": {", stdout);
	for (char *rest = field[2], *value; (value = strsep(&rest, " "));) {
		const char *key = strsep(&value, "=");

		if (!value)
			continue;
		fputs(joiner, stdout);
		text_write_json(text_of(key), stdout);
		fputs(": ", stdout);
		print_value(text_of(value));
		joiner = ", ";
	}
	putchar('}');
}

int routes_print(const struct address *osc, bool as_json)
{
	struct list list = {
		"routes", 5, { "NAME", "PORT", "PEER", "ORIGIN", "STATE" }, .print_json = print_route
	};

	return print(&list, osc, as_json);
}

int rules_print(const struct address *osc, bool as_json)
{
	struct list list = { "rules", 3, { "PATTERN", "EFFECT", "KEYS" }, .print_json = print_rule };

	return print(&list, osc, as_json);
}
