#!/bin/bash
# Stands in for bpm. It keeps bpm's user, environment and view of the file system, and sets no limit but open files.
# Each process's settings are in config/JOB/PROCESS, as shell variables.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
self=/var/vcap/jobs/bpm/bin/bpm
# All that a process's settings set.
executable='' workdir='' pre_start='' signal='' open_files='' capabilities='' user='' keeps_data='' keeps_store=''
args=() variables=() made=() volumes=()

action=${1:-} job='' process=''
[ $# = 0 ] || shift
while [ $# != 0 ]; do
  case $1 in
    -p | --process) process=$2 && shift ;;
    --process=*) process=${1#*=} ;;
    -*) echo "the stand-in for bpm has no option $1" >&2 && exit 1 ;;
    *) job=$1 ;;
  esac
  shift
done
process=${process:-$job}
pidfile=/var/vcap/sys/run/bpm/$job/$process.pid
logs=/var/vcap/sys/log/$job
data=/var/vcap/data/$job

read_settings() {
  local file=/var/vcap/jobs/bpm/config/$job/$process
  [ -f "$file" ] || { echo "job '$job' has no process '$process' in its config/bpm.yml" >&2 && exit 1; }
  # shellcheck source=/dev/null
  source "$file"
}

running_pid() {
  local pid stat
  { read -r pid < "$pidfile" && read -r stat < "/proc/$pid/stat"; } 2> /dev/null || return 1
  [[ ${stat##*) } != Z* ]] && echo "$pid"
}

# with_environment COMMAND...: values are exported, not passed to `env`, where any user could read them.
with_environment() {
  local - variable others=() command=("$@")
  set +eu
  # shellcheck disable=SC2046 # Names have no spaces.
  export -n $(compgen -e)
  for variable in "${variables[@]}"; do
    export "${variable?}" 2> /dev/null || others+=("$variable")
  done
  [ ${#others[@]} = 0 ] || command=(/usr/bin/env -- "${others[@]}" "$@")
  exec "${command[@]}"
}

prepare() {
  local folder folders=("$logs" "/var/vcap/sys/run/$job" "$data/tmp" "${made[@]}")
  [ -z "$keeps_data" ] || folders+=("$data")
  if [ -n "$keeps_store" ]; then
    [ -d /var/vcap/store ] || { echo "job '$job' asks for a persistent disk, and there is none" >&2 && exit 1; }
    folders+=("/var/vcap/store/$job")
  fi
  for folder in "${folders[@]}"; do [ -e "$folder" ] || install -d -m 700 "$folder"; done
  (umask 077 && mkdir -p "${pidfile%/*}" && : >> "$logs/$process.stdout.log" 2>> "$logs/$process.stderr.log")
  chown vcap:vcap "${folders[@]}" "$logs/$process".std{out,err}.log
}

# bind SOURCE TARGET OPTIONS: a line of the table of mounts.
bind() {
  [ -e "$1" ] || return 0
  [ -d "$1" ] || { mkdir -p "/mnt${2%/*}" && : > "/mnt$2"; }
  echo "${1// /\\040} /mnt${2// /\\040} none rbind,X-mount.mkdir$3 0 0"
}

list_mounts() {
  local path volume readable=,ro,nosuid,nodev writable=,nosuid,nodev,noexec
  for path in /proc /sys /dev; do bind $path $path ''; done
  for path in /bin /etc /lib /lib64 /sbin /usr /var/vcap/{data/,}packages "/var/vcap/jobs/$job"; do
    bind "$path" "$path" $readable
  done
  [ -z "$keeps_data" ] || bind "$data" "$data" $writable
  [ -z "$keeps_store" ] || bind "/var/vcap/store/$job" "/var/vcap/store/$job" $writable
  for path in /tmp /var/tmp "$data/tmp"; do bind "$data/tmp" "$path" $writable; done
  bind "$logs" "$logs" $writable
  for volume in "${volumes[@]}"; do
    while read -r path; do bind "$path" "$path" ",nosuid,nodev,${volume%% *}"; done < <(compgen -G "${volume#* }")
  done
}

# The settings as text, for a shell that will not be able to read their file.
launcher() {
  declare -p executable args workdir variables
  declare -f with_environment
  # shellcheck disable=SC2016 # That shell expands them.
  echo 'cd "$workdir" && with_environment "$executable" "${args[@]}" 3>&- < /dev/null'
}

as_user() {
  local kept=-all${capabilities}
  [ "$user" = root ] && exec "$@"
  exec setpriv --reuid vcap --regid vcap --clear-groups --inh-caps "$kept" --ambient-caps "$kept" "$@"
}

# In a mount namespace of its own.
confine() {
  mount -t tmpfs -o mode=755 tmpfs /mnt
  list_mounts > /mnt/.mounts
  mount --all --fstab /mnt/.mounts
  rm /mnt/.mounts
  local kept=-all${capabilities} drop=(--reuid vcap --regid vcap --clear-groups)
  # In a user namespace it is vcap already.
  [ $EUID = 0 ] || drop=()
  [ "$user" != root ] || exec chroot /mnt bash <<< "$(launcher)"
  exec chroot /mnt setpriv "${drop[@]}" --inh-caps "$kept" --ambient-caps "$kept" bash <<< "$(launcher)"
}

launch() {
  local unprivileged=(unshare --user --map-current-user --keep-caps --mount)
  echo $$ > "$pidfile.new"
  [ -z "$open_files" ] || ulimit -n "$open_files" 2> /dev/null || ulimit -n hard
  if unshare --mount true 2> /dev/null; then
    exec unshare --mount $self confine "$job" -p "$process"
  elif [ -z "$capabilities" ] && (as_user "${unprivileged[@]}" mount -t tmpfs tmpfs /mnt) 2> /dev/null; then
    as_user "${unprivileged[@]}" $self confine "$job" -p "$process"
  fi
  echo "bpm's stand-in cannot confine this process without --privileged, so it sees all files" >&2
  as_user bash <<< "$(launcher)"
}

start() {
  running_pid > /dev/null && return
  stop
  prepare
  if [ -n "$pre_start" ]; then
    (with_environment "$pre_start") >> "$logs/$process.stdout.log" 2>> "$logs/$process.stderr.log"
  fi
  # Descriptor 3 closes when the process itself starts.
  setsid --fork $self launch "$job" -p "$process" 3>&1 \
    >> "$logs/$process.stdout.log" 2>> "$logs/$process.stderr.log" < /dev/null | cat
  mv "$pidfile.new" "$pidfile"
}

# await SECONDS: until the process has ended.
await() {
  local limit=$((SECONDS + $1))
  while running_pid > /dev/null; do
    [ $SECONDS -le $limit ] || return 1
    sleep 0.01
  done
}

stop() {
  local pid
  [ -f "$pidfile" ] || return 0
  read -r pid < "$pidfile"
  if kill "-$signal" "$pid" 2> /dev/null && ! await 15; then
    kill -QUIT "$pid" 2> /dev/null && await 2 || true
  fi
  # Its children end with it, as they do in bpm's container.
  kill -KILL -- "-$pid" 2> /dev/null || true
  rm -f "$pidfile"
}

run() {
  prepare
  [ -z "$pre_start" ] || (with_environment "$pre_start")
  $self launch "$job" -p "$process" > >(tee -a "$logs/$process.stdout.log") 2> >(tee -a "$logs/$process.stderr.log" >&2)
}

list() {
  local file pid
  printf 'Name\tPid\tStatus\n'
  for file in /var/vcap/jobs/bpm/config/*/*; do
    process=${file##*/} file=${file%/*}
    job=${file##*/} pidfile=/var/vcap/sys/run/bpm/${file##*/}/$process.pid
    [ "$job" = "$process" ] || job+=.$process
    if pid=$(running_pid); then printf '%s\t%s\trunning\n' "$job" "$pid"; else printf '%s\t-\tstopped\n' "$job"; fi
  done
}

case $action in
  start | stop | run | launch | confine) read_settings && "$action" ;;
  pid) running_pid ;;
  list) list ;;
  *) echo "the stand-in for bpm has only start, stop, run, pid and list; give the bpm release for more" >&2 && exit 1 ;;
esac
