/** The statements that show an exported table to Trino. */
import { declaredType, quoted, textLiteral } from '../../planner/index.ts';
import { type Layout, TABLES_FOLDER } from './layout.ts';

/** A table's comment says which rows it has, once it has them all, and of which export. */
function commentOf(fingerprint: string, location: string): string {
  return `Bobbin ${fingerprint} ${location}`;
}

export function readComment(comment: string | null): { fingerprint: string; location: string } | undefined {
  const parts = /^Bobbin (\w+) (.*)$/s.exec(comment ?? '');
  return parts === null ? undefined : { fingerprint: parts[1], location: parts[2] };
}

/** They run in the session's catalog and schema. The table is external, so dropping it deletes no file. */
export function trinoStatements(
  { name, columns, levels, fingerprint }: Layout,
  location: string,
  schema?: string,
): string[] {
  const declared = (column: Layout['columns'][number]): string =>
    `${quoted(column.name)} ${declaredType(column.carrier)}`;
  const elements = columns
    .filter(({ isDeclared }, at) => isDeclared && !levels.some(({ column }) => column === at))
    .map(declared);
  // Hive wants a column that is not read from the path.
  if (elements.length === 0) elements.push('"bobbin_nothing" boolean');
  for (const level of levels)
    elements.push(
      level.column === undefined ? `${quoted(level.name)} varchar` : declared(columns[level.column]),
    );
  const properties = [
    `format = 'PARQUET'`,
    `external_location = ${textLiteral(`${location}/${TABLES_FOLDER}/${name}`)}`,
  ];
  if (levels.length > 0)
    properties.push(`partitioned_by = ARRAY[${levels.map((level) => textLiteral(level.name)).join(', ')}]`);
  return [
    [
      `CREATE TABLE ${quoted(name)} (\n  ${elements.join(',\n  ')}\n)`,
      `COMMENT ${textLiteral(commentOf('incomplete', location))}`,
      `WITH (\n  ${properties.join(',\n  ')}\n)`,
    ].join('\n'),
    ...(levels.length > 0
      ? [
          `CALL system.sync_partition_metadata(${schema === undefined ? 'current_schema' : textLiteral(schema)}, ${textLiteral(name)}, 'FULL')`,
        ]
      : []),
    `COMMENT ON TABLE ${quoted(name)} IS ${textLiteral(commentOf(fingerprint, location))}`,
  ];
}
