import type { Disk } from './disk.ts';
import type { Lock } from './presence.ts';

/**
 * A disk that fails once the lock is lost, which may happen during any wait. Each change is checked before it is made,
 * and each sync afterwards, so that nothing is acknowledged that another writer may have overwritten.
 */
export function fenced(disk: Disk, lock: Lock): Disk {
  const check = (): void => {
    if (!lock.isOurs()) throw Object.assign(new Error('its lock was removed'), { code: 'ENOLCK' });
  };
  const checked =
    <Args extends unknown[], Result>(change: (...args: Args) => Result) =>
    (...args: Args): Result => {
      check();
      return change(...args);
    };
  return {
    makeFolder: checked((path) => disk.makeFolder(path)),
    open: checked((path, how) => {
      const file = disk.open(path, how);
      return {
        write: checked((bytes, position) => file.write(bytes, position)),
        truncate: checked((length) => file.truncate(length)),
        sync: () => file.sync().then(check),
        close: () => file.close(),
      };
    }),
    rename: checked((from, to) => disk.rename(from, to)),
    remove: checked((path) => disk.remove(path)),
    syncFolder: (path) => disk.syncFolder(path).then(check),
  };
}
