// Each script only asks `everynode __complete`, so one that was saved stays right after an upgrade. The answer is a
// line for each candidate, with a tab before its description, and then :0 to complete file names or :4 not to.

// Bash breaks words at = and :, as in an EKS context, and replaces only the last piece, which is $2.
const bash = `_everynode() {
  local line=\${COMP_LINE:0:COMP_POINT} words answer kept
  read -a words <<<"\${line//[\\"\\']/}."
  words[\${#words[@]}-1]=\${words[\${#words[@]}-1]%.}
  kept=\${words[\${#words[@]}-1]%"$2"}
  [[ $kept == --*=* ]] && kept=\${kept#*=}
  COMPREPLY=()
  while IFS=$'\\t' read -r answer _; do
    case $answer in
      :4) compopt +o default 2>/dev/null ;;
      :0) ;;
      *) answer=$(printf %q "\${answer#"$kept"}") && COMPREPLY+=("\${answer//\\\\,/,}") ;;
    esac
  done < <(everynode __complete "\${words[@]:1}" 2>/dev/null)
}
complete -o default -F _everynode everynode`;

const zsh = `#compdef everynode
_everynode() {
  local -a answers
  answers=("\${(@f)$(everynode __complete "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null)}")
  [[ $PREFIX == --*=* ]] && compset -P 1 '*='
  if [[ $answers[-1] == :0 ]]; then
    _files
  else
    answers=("\${(@)\${(@)answers[1,-2]//:/\\\\:}/$'\\t'/:}")
    _describe everynode answers
  fi
}
if [[ $funcstack[1] == _everynode ]]; then _everynode; else compdef _everynode everynode; fi`;

const fish = `function __everynode_complete
  set -l current (commandline -ct)
  set -l words (commandline -opc)
  set -l answers (everynode __complete $words[2..] "$current" 2>/dev/null)
  set -l flag (string match -r -- '^--[^=]+=' "$current")
  if test "$answers[-1]" = :0
    set answers (__fish_complete_path (string replace -r -- '^--[^=]+=' '' "$current")) :0
  end
  set -e answers[-1]
  for answer in $answers
    printf '%s%s\\n' "$flag" $answer
  end
end
complete -c everynode -f -a '(__everynode_complete)'`;

export const SCRIPTS = { bash, zsh, fish };
