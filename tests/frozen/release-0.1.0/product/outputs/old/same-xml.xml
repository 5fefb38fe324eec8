<?xml version="1.0"?>
<a n="1"><b/></a>
