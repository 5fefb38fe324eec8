<?xml version="1.0"?>
<a n="2"><b/></a>
