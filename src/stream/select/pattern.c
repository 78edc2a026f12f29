#include "stream/select/pattern.h"

#include <errno.h>

#define SPECIAL "\\^$.[]()*+?{}|"
#define REPEATS "*+?{"

/* Reads a pattern that regcomp() has accepted. */
struct scanner {
	struct pattern *pattern;
	const char *at;
	char *out; /* among the pattern's letters */
};

static bool is_among(char c, const char *set)
{
	return c && strchr(set, c);
}

/* Takes the characters that stand for themselves, and are not repeated. */
static struct word_choice take_word(struct scanner *scanner)
{
	char *word = scanner->out;

	for (;;) {
		bool is_escaped = *scanner->at == '\\';
		const char *letter = scanner->at + is_escaped;

		if (!*letter || is_among(*letter, SPECIAL) != is_escaped ||
		    is_among(letter[1], REPEATS))
			break;
		*scanner->out++ = *letter;
		scanner->at = letter + 1;
	}
	size_t length = (size_t)(scanner->out - word);

	scanner->out += length != 0;
	return (struct word_choice){ { word }, 1, length };
}

/* Steps over one character, escape, count in braces or bracket expression. */
static const char *skip_other(const char *at)
{
	if (*at == '{')
		return strchrnul(at, '}');
	if (*at != '[')
		return at + (*at == '\\' ? 2 : 1);
	at += at[1] == '^' ? 2 : 1;
	do {
		bool is_class = *at == '[' && is_among(at[1], ":.=");

		at = is_class ? strstr(at + 2, (char[]){ at[1], ']', '\0' }) + 2 : at + 1;
	} while (*at != ']');
	return at + 1;
}

static struct word_choice take_branches(struct scanner *scanner, unsigned depth);

/* The choice with the longest words. At the top, all are noted in the pattern. */
static struct word_choice take_branch(struct scanner *scanner, unsigned depth)
{
	struct pattern *pattern = scanner->pattern;
	struct word_choice best = { 0 };

	while (*scanner->at && *scanner->at != '|' && !(depth && *scanner->at == ')')) {
		struct word_choice next = take_word(scanner);

		pattern->is_plain &= next.shortest != 0;
		if (!next.shortest && *scanner->at == '(') {
			scanner->at++;
			next = take_branches(scanner, depth + 1);
			if (is_among(*++scanner->at, REPEATS))
				next.shortest = 0;
		} else if (!next.shortest) {
			scanner->at = skip_other(scanner->at);
		}
		if (!depth && next.shortest && pattern->required_count < MAX_CHOICES)
			pattern->required[pattern->required_count++] = next;
		if (next.shortest > best.shortest)
			best = next;
	}
	return best;
}

static struct word_choice take_branches(struct scanner *scanner, unsigned depth)
{
	struct word_choice any = take_branch(scanner, depth);

	while (*scanner->at == '|') {
		scanner->at++;
		struct word_choice next = take_branch(scanner, depth);

		any.shortest =
			any.count + next.count > MAX_CHOICES ? 0 : MIN(any.shortest, next.shortest);
		for (size_t i = 0; any.shortest && i < next.count; i++)
			any.words[any.count++] = next.words[i];
		if (!depth) {
			scanner->pattern->required[0] = any;
			scanner->pattern->required_count = any.shortest != 0;
		}
	}
	return any;
}

bool pattern_compile(struct pattern *pattern, const char *text, struct ftd_error *error)
{
	int status = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB | REG_NEWLINE);
	char reason[128];

	if (status == REG_ESPACE)
		return error_no_memory(error);
	if (status) {
		regerror(status, &pattern->regex, reason, sizeof(reason));
		return error_set(error, FTD_ERR_USAGE, "'%s' is not a regular expression: %s", text,
		                 reason);
	}
	pattern->is_plain = true;
	pattern->letters = calloc(2, strlen(text) + 1);
	if (!pattern->letters)
		return error_no_memory(error);
	take_branches(&(struct scanner){ pattern, text, pattern->letters }, 0);
	return true;
}

void pattern_free(struct pattern *pattern)
{
	regfree(&pattern->regex); /* glibc's takes one that is zeroed, or failed to compile */
	free(pattern->letters);
}

static bool has_required_words(const struct pattern *pattern, const char *lines)
{
	bool found = true;

	for (size_t i = 0; found && i < pattern->required_count; i++) {
		found = false;
		for (size_t j = 0; !found && j < pattern->required[i].count; j++)
			found = strstr(lines, pattern->required[i].words[j]);
	}
	return found;
}

bool pattern_matches(struct pattern *pattern, struct view lines)
{
	bool has_words = has_required_words(pattern, lines.data);

	if (has_words && pattern->is_plain && pattern->required_count)
		return true;
	/* strstr() stops at a NUL, which %c can print. */
	if (!has_words && strlen(lines.data) == lines.size)
		return false;
	regmatch_t whole = { 0, (regoff_t)lines.size };

	errno = 0;
	bool matches = regexec(&pattern->regex, lines.data, 0, &whole, REG_STARTEND) == 0;

	/* glibc reports a failed allocation as no match. */
	pattern->out_of_memory |= errno == ENOMEM;
	return matches;
}
