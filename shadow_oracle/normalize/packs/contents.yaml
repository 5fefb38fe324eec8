rules:
  - {id: read, read: auto}
  - id: epub-identifier
    why: An EPUB must have an identifier, and one that is given none gets a random UUID.
    match: '(?:<dc:identifier[^<>]*>|<meta (?=[^<>]*name="dtb:uid")[^<>]*content=")(?:urn:uuid:)?(?P<value>[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12})'
    intern: UUID
