# Bash completion for ftdecode. It needs nothing from the bash-completion package: the program
# itself knows its commands and options, and the capture's events and fields.

_ftdecode()
{
	local -a words=()
	local i word index=0 joins='' kept='' candidate

	# Bash splits --to=json and sched:sched_switch into three words each.
	for ((i = 1; i < ${#COMP_WORDS[@]} || i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]-}
		if [[ ${#words[@]} != 0 && ($joins || $word == [=:]) ]]; then
			((i == COMP_CWORD)) && kept=${words[-1]}${word//[^=:]/}
			words[-1]+=$word
		else
			word=${word#[\'\"]}
			word=${word%[\'\"]}
			words+=("${word/#\~\//$HOME/}")
		fi
		[[ $word == [=:] ]] && joins=yes || joins=''
		((i == COMP_CWORD)) && index=$((${#words[@]} - 1)) joins=''
	done

	COMPREPLY=()
	word=${COMP_WORDS[COMP_CWORD]-}
	while IFS= read -r candidate; do
		case $candidate in
		/files) compopt -o filenames 2> /dev/null; mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "${word#=}") ;;
		/folders) compopt -o filenames 2> /dev/null; mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -d -- "${word#=}") ;;
		*) COMPREPLY+=("${candidate#"$kept"}") ;;
		esac
	done < <("${COMP_WORDS[0]/#\~\//$HOME/}" --complete "$index" "${words[@]}" 2> /dev/null | sort -u)
}

complete -F _ftdecode ftdecode
