"""Works out which records and rules belong to one repository.

A record or a rule stores only the place where it was made. Projects are worked out from those
places each time, so joining or parting two projects rewrites no record.
"""
