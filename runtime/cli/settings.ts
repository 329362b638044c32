import { InvalidArgumentError } from 'commander';

export type SettingValues = Readonly<Record<string, string | number | boolean>>;

/** Reads one `--set name=value` into options for `open`, which judges the name and the value. */
export function addSetting(assignment: string, earlier: SettingValues = {}): SettingValues {
  const parts = /^(\w+)=(.*)$/s.exec(assignment);
  if (parts === null) throw new InvalidArgumentError('Expected name=value.');
  const name = parts[1].replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  return { ...earlier, [name]: settingValue(parts[2]) };
}

function settingValue(text: string): string | number | boolean {
  if (/^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  return text === 'true' || text === 'false' ? text === 'true' : text;
}
