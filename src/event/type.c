#include "event/type.h"

#define LONG_SIZED 0

static const struct typedefs {
	uint8_t size;
	bool is_signed;
	const char *names;
} typedefs[] = {
	{ 1, false, "u8 __u8 uint8_t u_char u_int8_t blk_status_t" },
	{ 1, true, "s8 __s8 int8_t" },
	{ 2, false, "u16 __u16 uint16_t __le16 __be16 __sum16 ushort u_short umode_t sa_family_t" },
	{ 2, true, "s16 __s16 int16_t" },
	{ 4, false,
	  "u32 __u32 uint32_t __le32 __be32 __wsum uint u_int gfp_t dev_t uid_t gid_t fmode_t"
	  " blk_opf_t vm_fault_t slab_flags_t isolate_mode_t" },
	{ 4, true, "s32 __s32 int32_t pid_t clockid_t key_t __kernel_rwf_t rwf_t" },
	{ 8, false, "u64 __u64 uint64_t __le64 __be64 sector_t blkcnt_t" },
	{ 8, true, "s64 __s64 int64_t loff_t ktime_t time64_t" },
	{ LONG_SIZED, false, "ulong u_long size_t uintptr_t pgoff_t vm_flags_t" },
	{ LONG_SIZED, true, "ssize_t ptrdiff_t intptr_t off_t" },
};

bool is_listed(struct view word, const char *words)
{
	for (const char *at = words; word.size && (at = strchr(at, word.data[0])) && *at; at++) {
		size_t same = 1;

		while (same < word.size && at[same] && at[same] == word.data[same])
			same++;
		if (same == word.size && (at == words || at[-1] == ' ') &&
		    (!at[same] || at[same] == ' '))
			return true;
	}
	return false;
}

static struct type type_of_name(const struct machine *machine, struct view name)
{
	FOR_EACH_ROW(row, typedefs) {
		if (is_listed(name, row->names))
			return integer_type(row->size ? row->size : machine->long_size,
			                    row->is_signed);
	}
	return (struct type){ .kind = TYPE_UNKNOWN, .name = name };
}

bool is_qualifier(struct view word)
{
	return is_listed(word, "const volatile static register restrict __force __user __iomem"
	                       " __rcu __percpu __seg_gs __data_loc __rel_loc");
}

static bool is_keyword(struct view word)
{
	return is_listed(word, "unsigned int char long short void signed __signed__ bool _Bool"
	                       " struct union enum") ||
	       is_qualifier(word);
}

bool is_type_word(const struct machine *machine, struct view word)
{
	return is_keyword(word) || type_of_name(machine, word).kind != TYPE_UNKNOWN;
}

struct type type_from_words(const struct machine *machine, struct view words)
{
	struct type type = INT_TYPE;
	bool sign_given = false;
	unsigned longs = 0;

	while ((words = trim(words)).size) {
		struct view word = take_while(&words, is_word);

		if (!is_keyword(word))
			return type_of_name(machine, word);
		if (view_is(word, "void"))
			return VOID_TYPE;
		if (is_listed(word, "bool _Bool"))
			return (struct type){ .kind = TYPE_INTEGER, .size = 1, .is_bool = true };
		if (view_is(word, "enum"))
			return integer_type(4, false);
		if (view_is(word, "struct") || view_is(word, "union"))
			return (struct type){ .kind = TYPE_STRUCT, .name = trim(words) };
		if (is_listed(word, "signed __signed__ unsigned")) {
			sign_given = true;
			type.is_signed = word.data[0] != 'u';
		} else if (view_is(word, "char") || view_is(word, "short")) {
			type.size = word.data[0] == 'c' ? 1 : 2;
		} else if (view_is(word, "long")) {
			type.size = longs++ ? 8 : machine->long_size;
		}
	}
	if (type.size == 1 && !sign_given)
		type.is_signed = machine->char_signed;
	return type;
}
