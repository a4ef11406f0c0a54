# shellcheck shell=bash
# What the models' run.sh scripts share.

# take_options PROGRAM NAMES ARGUMENT...
# Sets the variable of each option that the pattern NAMES matches, and puts the other arguments in
# `others`. For --help, it runs the program in `build`.
take_options() {
  local program=$1 names=$2
  shift 2
  others=()
  while (($#)); do
    if [[ $1 =~ ^--($names)= ]]; then
      set -- "${1%%=*}" "${1#*=}" "${@:2}"
    elif [[ $1 =~ ^--($names)$ ]]; then
      if (($# < 2)); then
        echo "$1 needs a value" >&2
        exit 2
      fi
      printf -v "${1#--}" %s "$2"
      shift 2
    elif [[ $1 == -h || $1 == --help ]]; then
      exec "${build:?}/bin/$program" --help
    else
      others+=("$1")
      shift
    fi
  done
}
