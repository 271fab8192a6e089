import { execFileSync } from 'node:child_process';
import {
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { onPath, scratchHost } from '../../support/host.js';

export const UNITS = '/etc/systemd/system';
export const VENDOR = '/lib/systemd/system';

export const unit = (program = 'true', install = 'WantedBy=multi-user.target') =>
  `[Service]\nExecStart=/bin/${program}\n[Install]\n${install}\n`;

/** A unit that `systemctl reload` works for. */
export const reloadable = () => unit('true\nExecReload=/bin/true');

/**
 * systemd does not run in a scratch root, so this script stands in for the verbs that need it, and
 * passes the others to the real systemctl. It does as systemd 252 does:
 *
 * - A unit is loaded when it is first started and by each daemon-reload, and runs with what was loaded
 *   when it last started. Templates and masked or missing units are refused.
 * - A start succeeds although the program dies at once (`/bin/dies`) or a little later (`/bin/crash`,
 *   here after one look at it), a condition is false, or a one-shot service is left inactive.
 * - A unit that has failed is at its start limit, until reset-failed.
 * - A socket does not start while its service is active, and a stop spreads to units that require it.
 * - Only an active unit with ExecReload reloads.
 *
 * Only `/bin/crash` and `/bin/daemon` count as having a process, so that other tests wait for none.
 * A file in $STATE turns on each odd state, or makes a verb fail.
 */
const SYSTEMD = `
[ "$1" = --version ] && exec systemctl --version
root=\${1#--root=} verb=$2
[ "$root" = "$1" ] && exit 99
fail() { echo "$*" >&2; exit 1; }
[ -e "$STATE/no-bus" ] && fail 'Failed to connect to bus: No such file or directory'
[ -e "$STATE/fail-$verb" ] && fail "$verb was made to fail"
case $verb in is-active|show|start|restart|reload|stop|daemon-reload|reset-failed) shift 2 ;; *) exec systemctl "$@" ;; esac
settings() {
  template=$1
  case $1 in *@*) template=\${1%%@*}@.\${1##*.} ;; esac
  for file in "$root${UNITS}/$1" "$root${VENDOR}/$1" "$root${UNITS}/$template" "$root${VENDOR}/$template"; do
    [ -e "$file" ] || continue
    [ -s "$file" ] && cat "$file" "$root${UNITS}/$template.d/"*.conf 2>/dev/null
    [ -s "$file" -a "$template" != "$1" ] && cat "$root${UNITS}/$1.d/"*.conf 2>/dev/null
    return
  done
}
if [ $verb = daemon-reload ]; then
  rm -f "$STATE/outdated"
  for file in "$STATE"/*.loaded; do
    name=\${file##*/}
    [ -e "$file" ] && settings "\${name%.loaded}" > "$file"
  done
  exit 0
fi
has() { case $text in *"$1"*) ;; *) return 1 ;; esac; }
property() {
  value=
  case $1 in
    Id) value=$name ;;
    ActiveState) value=$active ;;
    SubState)
      if [ $active = activating ]; then value=auto-restart
      elif [ $active = active ] && { has /bin/crash || has /bin/daemon; }; then value=running; fi ;;
    Result) value=success; [ $active = failed ] && value=exit-code ;;
    ExecMainStatus) value=0; [ $active = failed ] && value=3 ;;
    NRestarts) value=0; [ -e "$at.restarted" ] && value=1 ;;
    Type) value=simple; has Type=oneshot && value=oneshot ;;
    RemainAfterExit) value=no; has RemainAfterExit=yes && value=yes ;;
    ConditionResult) value=no; [ $active = inactive ] || value=yes ;;
    ConditionTimestampMonotonic) value=0; [ $active = inactive ] || value=1 ;;
    CanReload) value=no; settings "$name" | grep -q ExecReload && value=yes ;;
    Accept) value=no; has Accept=yes && value=yes ;;
    Triggers) has Accept=yes || value=\${name%.socket}.service ;;
    ActiveEnterTimestamp) [ -e "$at.since" ] && read value < "$at.since" ;;
    NeedDaemonReload)
      value=no
      if [ -e "$STATE/outdated" ]; then value=yes
      elif [ -e "$at.loaded" ]; then settings "$name" | cmp -s - "$at.loaded" || value=yes; fi ;;
  esac
  echo "$1=$value"
}
load() { text=; [ -e "$at.loaded" ] && while read -r line; do text="$text $line"; done < "$at.loaded"; }
if [ $verb = show ]; then
  properties=\${1#--property=}; shift
  case $1 in *'*'*) pattern=$1; set --; for at in "$STATE"/$pattern; do [ -e "$at" ] && set -- "$@" "\${at##*/}"; done ;; esac
fi
status=3 gap=
for name; do
  case $name in
    --*) continue ;;
    *@.*) fail "Unit name $name is neither a valid invocation ID nor unit name." ;;
  esac
  at=$STATE/$name
  if [ -e "$STATE/activating" ]; then active=activating
  elif [ -e "$at" ]; then active=active status=0
  elif [ -e "$at.failed" ]; then active=failed
  else active=inactive; fi
  load
  case $verb in
    is-active) echo $active ;;
    show)
      printf "$gap"; gap='\\n'
      IFS=,; for one in $properties; do property $one; done; unset IFS
      case $active:$properties in active:*SubState*)
        if has /bin/crash && has Restart=always; then : > "$at.restarted"
        elif has /bin/crash; then mv "$at" "$at.failed"; fi ;;
      esac ;;
    reset-failed) [ $active = inactive ] && fail "Unit $name not loaded."; rm -f "$at.failed" ;;
    stop)
      rm -f "$at" "$STATE/activating"
      for other in $(grep -ls "^Requires=$name" "$STATE"/*.service); do
        rm "$other"
        case $* in *--show-transaction*) echo "Enqueued auxiliary job 1 \${other##*/}/stop." >&2 ;; esac
      done ;;
    reload)
      [ $active = active ] || fail "$name is not active, cannot reload."
      has ExecReload || fail "Failed to reload $name: Job type reload is not applicable for unit $name." ;;
    *)
      [ -e "$at.loaded" ] || { settings "$name" > "$at.loaded"; load; }
      [ -s "$at.loaded" ] || { rm "$at.loaded"; fail "Unit $name is masked or not found."; }
      [ $verb = start -a -e "$at" ] && continue
      [ $active = failed ] && fail "Job for $name failed because the control process exited with error code."
      rm -f "$at" "$at.restarted" "$STATE/activating"
      case $name in *.socket) [ -e "\${at%.socket}.service" ] && ! has Accept=yes && fail 'Job failed.' ;; esac
      if has ConditionPathExists=/nope; then
        echo "$name was skipped because of an unmet condition check (ConditionPathExists=/nope)." >> "$at.journal"
      elif has /bin/dies; then : > "$at.failed"
      elif ! has Type=oneshot || has RemainAfterExit=yes; then
        cp "$at.loaded" "$at"; date '+%a %F %T %Z' > "$at.since"
      fi ;;
  esac
done
[ $verb = is-active ] && exit $status
exit 0
`;

const JOURNAL = `
for word; do case $word in --unit=*) cat "$STATE/\${word#--unit=}.journal" ;; esac; done
`;

/** A scratch root, with the real systemctl for it. */
export function unitHost() {
  const host = scratchHost();
  return {
    ...host,
    systemctl: (...args: string[]) =>
      execFileSync('systemctl', [`--root=${host.root}`, ...args], { stdio: 'pipe' }),
    /** By path below /etc/systemd/system, the target of each link. */
    links(): Record<string, string> {
      const paths = existsSync(host.at(UNITS))
        ? readdirSync(host.at(UNITS), { recursive: true })
        : [];
      const links = paths.filter((path) => host.stat(`${UNITS}/${path}`).isSymbolicLink());
      return Object.fromEntries(
        links.sort().map((path) => [path, readlinkSync(host.at(`${UNITS}/${path}`))]),
      );
    },
  };
}

/** Puts the script on PATH, until `restore`. */
export function fakeSystemd() {
  const { dir, calls, restore } = onPath({ systemctl: SYSTEMD, journalctl: JOURNAL });
  return {
    calls,
    restore,
    /** The calls that changed something, since the last time. */
    verbs: () =>
      calls(/ (start|stop|restart|reload|daemon-reload|enable|disable|mask|unmask)\b/).map((line) =>
        line.split(' ').slice(2).join(' '),
      ),
    turnOn: (state: string, text = '') => writeFileSync(join(dir, state), text),
    turnOff: (state: string) => rmSync(join(dir, state)),
    hasFailed: (id: string) => existsSync(join(dir, `${id}.failed`)),
    /** The settings that a unit runs with. Undefined if it does not run. */
    runs: (id: string) =>
      existsSync(join(dir, id)) ? readFileSync(join(dir, id), 'utf8') : undefined,
  };
}
