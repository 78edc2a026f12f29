# Bash completion for ftdecode. It needs nothing from the bash-completion package.

_ftdecode()
{
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command='' words=''
	local input='--cpu-dir --formats --instance --cmdlines --printk-formats --kallsyms --btf --clock
		--kernel-version --endian --page-size --threads --help'

	# Bash splits --to=json into three words.
	if [[ $word == = ]]; then
		word=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}

	COMPREPLY=()
	case $previous in
	--to) words='text json timeline dat capture' ;;
	--endian) words='little big' ;;
	--clock) words='local global counter uptime perf mono mono_raw boot tai x86-tsc ppc-tb' ;;
	--cpu-dir | --formats | --tracefs)
		compopt -o filenames 2> /dev/null
		mapfile -t COMPREPLY < <(compgen -d -- "$word")
		;;
	-e | --event | --match | --where | --cpu | --pid | --comm | --since | --until | --last | \
		--level | --threads | --instance | --kernel-version | --page-size | --duration) ;;
	*)
		case $command,$word in
		save,-*) words='--tracefs --instance --snapshot --follow --duration --quiet --help' ;;
		info,-*) words="$input --json --events" ;;
		*,-*)
			words="$input --event --match --where --cpu --pid --comm --since --until --last
				--common-window --ns --relative --wall-clock --tgid --no-flags --fields
				--graph-columns --output --to --compress --level --strict --quiet
				--version"
			;;
		*)
			compopt -o filenames 2> /dev/null
			mapfile -t COMPREPLY < <(compgen -f -- "$word")
			((COMP_CWORD == 1)) && words='info save'
			;;
		esac
		;;
	esac
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -F _ftdecode ftdecode
