-- Each byte that is a character in a one-byte encoding, with that character.
create function characters(encoding name, out byte int, out letter text)
returns setof record language plpgsql as $$
begin
    for byte in 1..255 loop
        begin
            return query select byte, convert_from(set_byte('\x00', 0, byte), encoding);
        exception when untranslatable_character then
        end;
    end loop;
end $$;
