/** Reads SQL text into a syntax tree. It knows the grammar, and nothing of tables, functions or types. */
export type { ExplainFormat, ObjectKind, Placeholder, Statement } from './commands.ts';
export { RESERVED } from './keywords.ts';
export { splitStatements, type Token, tokenize } from './lexer.ts';
export { PERIOD_MS } from './materialized-views.ts';
export { alwaysQuotedName, quotedName, quotedText } from './quoting.ts';
export { parse } from './statements.ts';
