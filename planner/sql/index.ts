/** Reads SQL text into a syntax tree. It knows the grammar, and nothing of tables, functions or types. */
export { splitStatements, type Token, tokenize } from './lexer.ts';
export { PERIOD_MS } from './materialized-views.ts';
export { parse } from './statements.ts';
export { alwaysQuotedName, quotedName, quotedText } from './quoting.ts';
export type { ExplainFormat, ObjectKind, Placeholder, Statement } from './commands.ts';
export { RESERVED } from './keywords.ts';
