version: 1
server: library
prompt: Lend Dune.
date: '2027-01-02'
recordings:
- calls:
  - tool: find_books
    arguments:
      query: dune
    text: '{"books": [{"id": "bk_41x", "title": "Dune"}, {"id": "bk_77y", "title": "Dune Messiah"}]}'
  - tool: lend_book
    arguments:
      book_id: bk_41x
      member_id: m_5
    text: '{"loan_id": "ln_a9eb7ded7"}'
  - tool: get_loan
    arguments:
      loan_id: ln_a9eb7ded7
    text: '{"id": "ln_a9eb7ded7", "book": "bk_41x"}'
manifest:
  info:
    name: library
    version: '1'
  tools:
  - name: find_books
    description: Find books by a word of the title.
    inputSchema:
      type: object
      properties:
        query:
          description: The query.
          type: string
        limit:
          description: The limit.
          type: integer
          default: 5
      required:
      - query
    annotations:
      readOnlyHint: true
  - name: get_book
    description: Get one book. Returns its loans too.
    inputSchema:
      type: object
      properties:
        book_id:
          description: The book id.
          type: string
      required:
      - book_id
    annotations:
      readOnlyHint: true
  - name: lend_book
    description: Lend a book to a member.
    inputSchema:
      type: object
      properties:
        book_id:
          description: The book id.
          type: string
        member_id:
          description: The member id.
          type: string
      required:
      - book_id
      - member_id
    annotations:
      readOnlyHint: false
      destructiveHint: false
  - name: get_loan
    description: Get one loan.
    inputSchema:
      type: object
      properties:
        loan_id:
          description: The loan id.
          type: string
      required:
      - loan_id
    annotations:
      readOnlyHint: true
  - name: write_review
    description: Write a review to a file.
    inputSchema:
      type: object
      properties:
        path:
          description: The path.
          type: string
        text:
          description: The text.
          type: string
      required:
      - path
      - text
    annotations:
      readOnlyHint: false
      destructiveHint: false
  - name: read_review
    description: Read a review from a file.
    inputSchema:
      type: object
      properties:
        path:
          description: The path.
          type: string
      required:
      - path
    annotations:
      readOnlyHint: true
  - name: burn_book
    description: Destroy a book for good.
    inputSchema:
      type: object
      properties:
        book_id:
          description: The book id.
          type: string
      required:
      - book_id
    annotations:
      destructiveHint: true
