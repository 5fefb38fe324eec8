rules:
  - {id: screens, cells: '\|screens$', read: screen}
