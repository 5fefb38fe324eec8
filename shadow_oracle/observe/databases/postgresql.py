"""A PostgreSQL database, read in one read-only transaction, on a connection that is closed again at once."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import Unrunnable
from shadow_oracle.observe.databases.snapshot import RowCount, Snapshot, Table

if TYPE_CHECKING:
    from psycopg import Connection

# With row security off, a policy that would hide rows from us is an error, and not a shorter table.
_SESSION = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET row_security = off; SET TimeZone = 'UTC'; SET search_path = public; SET jit = off;
    SET statement_timeout = {milliseconds}
"""
_OWN = """
    WITH spaces AS (SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'),
    own AS (SELECT oid, oid::regclass::text AS name, relkind, relispopulated FROM pg_class
            WHERE relnamespace IN (SELECT oid FROM spaces))
"""
_TABLES = f"""{_OWN}
    SELECT name, ARRAY(
        SELECT attname::text FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS key(number, position), pg_attribute
        WHERE conrelid = own.oid AND contype = 'p' AND attrelid = own.oid AND attnum = number ORDER BY position)
    FROM own WHERE relkind IN ('r', 'm') AND relispopulated
"""
_SCHEMA = f"""{_OWN}
    SELECT 'table ' || name, string_agg(
        attname || ' ' || format_type(atttypid, atttypmod) || CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END
        || CASE WHEN attidentity <> '' THEN ' IDENTITY' ELSE '' END
        || coalesce(' DEFAULT ' || pg_get_expr(adbin, adrelid), '') || E'\\n', '' ORDER BY attnum)
    FROM own JOIN pg_attribute ON attrelid = own.oid LEFT JOIN pg_attrdef ON adrelid = own.oid AND adnum = attnum
    WHERE relkind IN ('r', 'p', 'f') AND attnum > 0 AND NOT attisdropped GROUP BY name
    UNION ALL SELECT 'view ' || name, pg_get_viewdef(oid) FROM own WHERE relkind IN ('v', 'm')
    UNION ALL SELECT 'index ' || name, pg_get_indexdef(oid) FROM own WHERE relkind IN ('i', 'I')
    UNION ALL SELECT 'constraint ' || name || '.' || conname, pg_get_constraintdef(pg_constraint.oid)
        FROM own JOIN pg_constraint ON conrelid = own.oid
    UNION ALL SELECT 'trigger ' || name || '.' || tgname, pg_get_triggerdef(pg_trigger.oid)
        FROM own JOIN pg_trigger ON tgrelid = own.oid WHERE NOT tgisinternal
    UNION ALL SELECT 'policy ' || tablename || '.' || policyname, concat_ws(' ', cmd, roles, qual, with_check)
        FROM pg_policies
    UNION ALL SELECT 'enum ' || enumtypid::regtype, string_agg(enumlabel, ', ' ORDER BY enumsortorder)
        FROM pg_enum GROUP BY enumtypid
    UNION ALL SELECT 'function ' || oid::regprocedure, pg_get_functiondef(oid) FROM pg_proc
        WHERE pronamespace IN (SELECT oid FROM spaces) AND prokind IN ('f', 'p')
        AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = pg_proc.oid AND deptype = 'e')
"""
_GRANTS = f"""{_OWN}
    SELECT name, unnest(relacl)::text FROM own JOIN pg_class USING (oid)
    UNION ALL SELECT name || '.' || attname, unnest(attacl)::text FROM own JOIN pg_attribute ON attrelid = own.oid
"""


def snapshot(url: str, wants: Callable[[str], bool], seconds: float) -> Snapshot:
    """Raises `ValueError` with the server's own words if it cannot be read."""
    try:
        import psycopg
    except ImportError:
        why = "a PostgreSQL probe needs an extra: pip install 'shadow-oracle[postgres]'"
        raise Unrunnable("missing-dependency", why) from None
    try:
        with psycopg.connect(url, connect_timeout=max(2, int(seconds)), client_encoding="utf8") as database:
            database.execute(_SESSION.format(milliseconds=int(seconds * 1000) + 1))
            count = RowCount()
            listed = database.execute(_TABLES).fetchall()
            tables = {name: _table(database, name, tuple(key), count) for name, key in listed if wants(name)}
            schema: dict[str, str] = dict(database.execute(_SCHEMA).fetchall())
            return Snapshot(schema, tables, frozenset(database.execute(_GRANTS).fetchall()))
    except psycopg.Error as problem:
        raise ValueError(" ".join(str(problem).split())) from None


def _table(database: "Connection", name: str, key: tuple[str, ...], count: RowCount) -> Table:
    """The server spells each row as JSON, so that no value passes through a Python type. It quoted `name` itself."""
    from psycopg import sql

    row = sql.SQL("to_jsonb(t.*)::text")
    columns = sql.SQL(", ").join(sql.Identifier("t", column) for column in key)
    identity, order = (sql.SQL("ROW({})::text").format(columns), columns) if key else (row, row)
    query = sql.SQL("SELECT {}, {} FROM ONLY {} t ORDER BY {}").format(identity, row, sql.SQL(name), order)
    with database.cursor("rows") as cursor:
        cursor.itersize = 10_000
        return Table(key, count.identified(cursor.execute(query)), exactjson.loads)
